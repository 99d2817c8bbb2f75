"""Exact Swing by recfarm: recfarm_swing.py LOG OUT.

recfarm has no way to export its table, so its time includes no writing.
"""

import os
import sys
from types import SimpleNamespace

import pandas as pd
import recfarm
from scipy import sparse


def as_lists(matrix):
    return SimpleNamespace(
        sparse_indices=matrix.indices.tolist(),
        sparse_indptr=matrix.indptr.tolist(),
        sparse_data=matrix.data.tolist(),
    )


log = pd.read_parquet(sys.argv[1], columns=["user_id", "item_id"]).drop_duplicates()
users, items = (pd.factorize(log[name], sort=True)[0] for name in log)
matrix = sparse.csr_matrix(([1.0] * len(log), (users, items)))
model = recfarm.Swing(
    100, 1.0, 100_000_000, *matrix.shape, as_lists(matrix), as_lists(matrix.T.tocsr()), {}, 0.0
)
model.compute_swing(os.cpu_count())
print(model.num_swing_elements(), "pairs")
