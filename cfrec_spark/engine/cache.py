"""The one place that persists data, and the scope that frees it."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from pyspark import StorageLevel
from pyspark.sql import DataFrame

_kept: ContextVar[list[DataFrame]] = ContextVar("kept")


def keep(frame: DataFrame) -> DataFrame:
    """Persist on disk, which leaves memory to the tasks, with lineage, which survives a lost node."""
    _kept.get([]).append(frame)
    return frame.persist(StorageLevel.DISK_ONLY)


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
