"""The commands that publish: the jobs, recommendations from stored tables, and predictions."""

import logging
from pathlib import Path
from typing import Any

from pydantic import Field
from pyspark.sql import SparkSession

from cfrec_spark.algorithms.predict import Predictor
from cfrec_spark.algorithms.surprise import Surprise
from cfrec_spark.engine.resources import is_local
from cfrec_spark.errors import ConfigError, DataError
from cfrec_spark.io.publish import Publication
from cfrec_spark.io.published import Published
from cfrec_spark.names import ITEM, USER
from cfrec_spark.pipeline import inputs
from cfrec_spark.pipeline.compute import Computation
from cfrec_spark.pipeline.config import JOBS, Config, Jobs, fitted
from cfrec_spark.pipeline.options import Destination, Experiment, Log
from cfrec_spark.pipeline.publisher import Manifests, publisher_for
from cfrec_spark.prepare.interactions import Interactions
from cfrec_spark.prepare.options import Columns, Values
from cfrec_spark.settings import Names, Settings

log = logging.getLogger("cfrec")


class Stored(Settings):
    """Input and output"""

    tables: str = Field(min_length=1)
    """The output folder of an earlier run. Its newest tables are used, and its settings as defaults."""


class Pairs(Settings):
    """Input and output"""

    pairs: str = Field(min_length=1)
    """The users and items to predict ratings for."""
    pairs_columns: Names = ()
    """The names of the columns of a pairs file with no header. Default: those of --columns."""


def run(
    spark: SparkSession, config: str | Path | dict[str, Any] | None = None, **options: Any
) -> Manifests:
    """`cfrec run` from Python, on the caller's session. Returns each job's manifest."""
    return Run(Config(config, options), owns_session=False)(spark)


class Run:
    """Settings are checked when it is made, so before Spark starts."""

    def __init__(self, config: Config, owns_session: bool = True) -> None:
        self._owns_session = owns_session
        options, self.destination = config.get(Experiment), config.get(Destination)
        self.jobs = config.jobs()
        config.finish()
        self.options = fitted(options, self.jobs.models.values())
        self.surprise = self.jobs.models.get(Surprise.job)

    def __call__(self, spark: SparkSession) -> Manifests:
        options, models = self.options, self.jobs.models
        in_sql = all(getattr(model, "engine", "") == "sql" for model in models.values())
        settings = _settings(self.jobs, self.jobs.blend or self.jobs.blend_for_later)
        with publisher_for(spark, options, self.destination, settings) as publisher:
            if self._owns_session and self.surprise and not is_local(spark):
                # Local checkpoints would be lost with an executor.
                spark.sparkContext.setCheckpointDir(publisher.publication.scratch)
            events = publisher.read(use_time=bool(self.surprise), in_sql=in_sql)
            rules = inputs.read_rules(spark, options, needs_categories=bool(self.surprise))
            computation = Computation(self.jobs, events, rules)
            if self.surprise:
                computation.clicks = inputs.read_clicks(spark, options)
                computation.clusters = inputs.read_clusters(spark, options)
            publisher.stage(computation.tables())
            if isinstance(self.surprise, Surprise):
                _explain_emptiness(publisher.publication, self.surprise, events)
            return publisher.publish(events)


class Recommend:
    def __init__(self, config: Config) -> None:
        self._config, self._stored = config, config.get(Stored)
        self.options, self.destination = config.get(Experiment), config.get(Destination)
        config.jobs(fallback=list(JOBS))
        config.finish()

    def __call__(self, spark: SparkSession) -> Manifests:
        source = Published(spark, self._stored.tables)
        if source.store.root == Published(spark, self.destination.output).store.root:
            raise ConfigError(
                "--output must differ from --tables, whose tables this run would replace."
            )
        found = {job: source.newest(job, self.options.run_date) for job in [*JOBS, "blend"]}
        manifests = {job: manifest for job, manifest in found.items() if manifest}
        if not manifests:
            raise DataError(f"{self._stored.tables} holds no published tables.")
        stored = {job: manifest["settings"]["job"] for job, manifest in manifests.items()}
        for settings in stored.values():
            settings["top_n"] = settings["top_n"] or JOBS["itemcf"]().top_n
        jobs = self._config.jobs([job for job in manifests if job in JOBS], stored)
        given = next(iter(manifests.values()))["settings"]["given"]
        carried = {
            name: given[name]
            for name in given
            if name in Columns.model_fields | Values.model_fields
        }
        options = self._config.get(Experiment, defaults=carried)
        self._config.finish()
        if missing := set(jobs.models) - set(manifests):
            raise DataError(
                f"{self._stored.tables} holds no tables of {', '.join(sorted(missing))}."
            )
        with publisher_for(
            spark, options, self.destination, _settings(jobs, jobs.blend)
        ) as publisher:
            events = publisher.read(use_time=Surprise.job in jobs.models)
            computation = Computation(jobs, events, inputs.read_rules(spark, options, False))
            similarity, stats = (
                {job: source.table(manifests[job], name) for job in jobs.models}
                for name in ("similarity", "item_stats")
            )
            has_stats = "item_stats" in manifests.get("blend", {}).get("tables", ())
            if jobs.blend and jobs.blend.terms and has_stats:
                stats["blend"] = source.table(manifests["blend"], "item_stats")
            publisher.stage(computation.recommendations(similarity, stats))
            return publisher.publish(events)


class Predict:
    def __init__(self, config: Config) -> None:
        options, self._pairs = config.get(Log), config.get(Pairs)
        self._model, self.destination = config.get(Predictor, "predict"), config.get(Destination)
        config.finish()
        self.options = fitted(options, [self._model])

    def __call__(self, spark: SparkSession) -> Manifests:
        options = self.options
        with publisher_for(spark, options, self.destination, {"predict": self._model}) as publisher:
            reading = options.for_other_input(self._pairs.pairs_columns or options.columns)
            pairs = inputs.read_table(spark, self._pairs.pairs, reading, options, [USER, ITEM])
            events = publisher.read()
            publisher.stage(
                iter([("predict", "predictions", lambda: self._model.predict(events, pairs))])
            )
            return publisher.publish(events)


def _settings(jobs: Jobs, blend: Settings | None) -> dict[str, Settings]:
    return {**jobs.models, **({"blend": blend} if blend else {})}


def _explain_emptiness(publication: Publication, model: Surprise, events: Interactions) -> None:
    tables = publication.tables[model.job]
    if not tables["related_categories"]["rows"]:
        support = model.support(events)
        log.warning(
            f"no complements: no category follows another on {support} occasions (--category-support)"
        )
    elif not tables["similarity"]["rows"]:
        limits = f"more than {model.gamma} users (--gamma)"
        if model.min_similarity:
            limits += f" and a score of {model.min_similarity} (--min-similarity)"
        log.warning(f"no complements: no pair in related categories has {limits}")
