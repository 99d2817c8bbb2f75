import json
import sys

import pytest

from tests.cluster import connect_client
from tests.cluster.conftest import (
    BARE,
    HOST,
    finish,
    free_port,
    is_listening,
    running,
    submission,
    wait_for,
)

pytestmark = pytest.mark.cluster


def test_the_dataframe_api_over_spark_connect(spark, store, tmp_path):
    port = free_port()
    conf = [f"spark.connect.grpc.binding.address={HOST}", f"spark.connect.grpc.binding.port={port}"]
    entry = ["--class", "org.apache.spark.sql.connect.service.SparkConnectServer"]
    server = submission("spark-internal", conf=conf, options=entry)
    with running(server, tmp_path / "server.log", BARE | {"PYSPARK_PYTHON": sys.executable}):
        wait_for(lambda: is_listening(port))
        client = [sys.executable, connect_client.__file__, f"sc://{HOST}:{port}", store]
        remote = json.loads(finish(client, tmp_path / "client.log").splitlines()[-1])
    assert all(remote) and remote == connect_client.results(spark, store)
