"""The commands that publish tables."""

from functools import partial
from typing import Any

import click

from cfrec_spark.algorithms.blend import Blend
from cfrec_spark.algorithms.predict import Predictor
from cfrec_spark.algorithms.recommend import Recommender
from cfrec_spark.cli.launch import spark_command
from cfrec_spark.io.layout import table_path
from cfrec_spark.pipeline.config import JOBS, Selection
from cfrec_spark.pipeline.options import Destination, Experiment, Input, Log, Output, RuleFiles
from cfrec_spark.pipeline.publisher import Manifests
from cfrec_spark.pipeline.run import Pairs, Predict, Recommend, Run, Stored
from cfrec_spark.settings import Settings

ALL_JOBS: list[type[Settings]] = [Selection, *JOBS.values(), Blend]


def list_tables(planned: Any, manifests: Manifests) -> None:
    for job, manifest in manifests.items():
        for table in manifest["tables"]:
            path = table_path(job, table, manifest["run_date"])
            click.echo(f"{planned.destination.output.rstrip('/')}/{path}")


def _job(job: str) -> click.Command:
    files: list[type[Settings]] = [Experiment] if job == "surprise" else [Log, RuleFiles]
    settings: list[type[Settings]] = [Input, Output, JOBS[job], *files, Destination]
    return spark_command(settings, Run, list_tables, fixed={"jobs": [job]})


def _run() -> click.Command:
    return spark_command([Input, Output, *ALL_JOBS, Experiment, Destination], Run, list_tables)


def _recommend() -> click.Command:
    settings: list[type[Settings]] = [
        Stored,
        Input,
        Output,
        Selection,
        Recommender,
        Blend,
        Log,
        RuleFiles,
        Destination,
    ]
    return spark_command(settings, Recommend, list_tables)


def _predict() -> click.Command:
    return spark_command([Input, Pairs, Output, Predictor, Log, Destination], Predict, list_tables)


COMMANDS = {job: partial(_job, job) for job in JOBS} | {
    "run": _run,
    "recommend": _recommend,
    "predict": _predict,
}
