"""What earlier runs have published in an output folder."""

from pyspark.sql import DataFrame, SparkSession

from cfrec_spark.errors import DataError
from cfrec_spark.io import layout
from cfrec_spark.io.layout import Manifest, RunDate
from cfrec_spark.io.store import Store, literal


class Published:
    def __init__(self, spark: SparkSession, folder: str) -> None:
        self.spark, self.store = spark, Store(spark, folder)

    def path(self, relative: str) -> str:
        return f"{self.store.root}/{relative}"

    def dates(self, job: str) -> list[str]:
        """The complete dates, ascending."""
        manifests = self.store.list(self.path(f"{job}/{layout.MANIFESTS}"))
        return [
            entry.name.removesuffix(".json") for entry in manifests if entry.name.endswith(".json")
        ]

    def manifest(self, job: str, run_date: RunDate) -> Manifest | None:
        path = self.path(layout.manifest_path(job, run_date))
        text = self.store.read(path)
        return None if text is None else layout.parse_manifest(text, path)

    def newest(self, job: str, until: RunDate = None) -> Manifest | None:
        """The manifest of the last date up to `until`, or of the undated run."""
        dates = [day for day in self.dates(job) if until is None or day <= str(until)]
        return self.manifest(job, dates[-1] if dates else None)

    def table(self, manifest: Manifest, name: str) -> DataFrame:
        if name not in manifest["tables"]:
            raise DataError(f"{self.path(manifest['job'])} has no {name} table.")
        path = self.path(layout.table_path(manifest["job"], name, manifest["run_date"]))
        return self.spark.read.parquet(literal(path))
