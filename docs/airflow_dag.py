"""A nightly run from Airflow, with the apache-airflow-providers-apache-spark package."""

from datetime import UTC, datetime, timedelta

from airflow.providers.apache.spark.operators.spark_submit import SparkSubmitOperator
from airflow.sdk import DAG

HOME = "/opt/cfrec-spark"

with DAG("cfrec_nightly", schedule="0 3 * * *", start_date=datetime(2027, 1, 1, tzinfo=UTC)):
    SparkSubmitOperator(
        task_id="recommend",
        application=f"{HOME}/jobs/run.py",
        application_args=[
            f"--config={HOME}/conf/nightly.toml",
            "--input=s3a://shop/events",
            "--items=s3a://shop/items",
            "--output=s3a://shop/recommendations",
            # The run at 03:00 covers the day before. A backfill gets its own date.
            "--run-date={{ macros.ds_add(data_interval_end | ds, -1) }}",
        ],
        archives=f"{HOME}/dist/cfrec-env.tar.gz#env",
        packages="io.graphframes:graphframes-spark4_2.13:0.12.3",
        properties_file=f"{HOME}/conf/spark-cluster.properties",
        conf={
            "spark.pyspark.driver.python": f"{HOME}/.venv/bin/python",
            "spark.pyspark.python": "./env/bin/python",
        },
        # A retry is safe, and gives a late last day time to arrive.
        retries=3,
        retry_delay=timedelta(hours=1),
    )
