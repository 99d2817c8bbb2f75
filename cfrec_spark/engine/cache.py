"""The one place that persists data, and the scope that frees it."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from pyspark import StorageLevel
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

_kept: ContextVar[list[DataFrame]] = ContextVar("kept")


def keep(frame: DataFrame) -> DataFrame:
    """Persist on disk, which leaves memory to the tasks, and with lineage, to outlive a node."""
    # Spark serves any equal plan from its cache, even one that reads a file that has since changed.
    unique = frame.where(F.lit(secrets.token_hex(8)).isNotNull())
    return adopt(unique.persist(StorageLevel.DISK_ONLY))


def adopt(persisted: DataFrame) -> DataFrame:
    """Have the current scope free a frame that is already persisted."""
    _kept.get([]).append(persisted)
    return persisted


@contextmanager
def scope() -> Iterator[None]:
    """Free, on leaving, everything that was persisted inside."""
    kept: list[DataFrame] = []
    token = _kept.set(kept)
    try:
        yield
    finally:
        _kept.reset(token)
        for frame in reversed(kept):
            frame.unpersist()
