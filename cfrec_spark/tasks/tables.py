"""Matrices as the Arrow batches of ordinary tables."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa

from cfrec_spark.tasks.matrix import Matrix

FILLER = "popular"
_BATCH = 65_536


def entries(columns: Sequence[str], sources: Sequence[str], matrix: Matrix) -> Iterator[pa.Table]:
    """A row an entry: its two ids, then the named fields. `rank` and `source` are derived."""
    if not len(matrix):
        return
    filler = matrix.fields.get("filler")
    ids = matrix.rows.ids.take(matrix.row_codes()), matrix.cols.ids.take(matrix.csr.columns)
    table = dict(zip(columns, ids, strict=False))
    for name in columns[2:]:
        if name == "rank":
            table[name] = matrix.ranks().view(np.int32)
        elif name == "source":
            codes = matrix.fields.get("source", np.zeros(len(matrix), np.int8))
            codes = codes if filler is None else np.where(filler, len(sources), codes)
            table[name] = pa.array([*sources, FILLER]).take(codes)
        elif name == "because" and filler is not None:
            table[name] = (
                pa.nulls(len(matrix)) if filler.all() else pa.array(matrix[name], mask=filler)
            )
        else:
            table[name] = pa.array(matrix[name])
    yield pa.table(table)


def row_stats(columns: Sequence[str], matrix: Matrix) -> Iterator[pa.Table]:
    """A row for each row of the matrix: its id, then the named statistics."""
    if len(matrix.rows):
        stats = {name: matrix.rows[name] for name in columns[1:]}
        yield pa.table({columns[0]: matrix.rows.ids, **stats})


def batches(schema: pa.Schema, table: pa.Table) -> list[pa.RecordBatch]:
    return table.cast(schema).to_batches(_BATCH)
