"""Top-100 cosine by similaripy: similaripy_cosine.py LOG OUT THREADS. Prints its kernel's time."""

import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import similaripy
from scipy import sparse

log = pd.read_parquet(sys.argv[1], columns=["user_id", "item_id"]).drop_duplicates()
users, _ = pd.factorize(log.user_id, sort=True)
items, item_ids = pd.factorize(log.item_id, sort=True)
matrix = sparse.csr_array((np.ones(len(log), np.float32), (items, users)))
start = time.perf_counter()
# One more than 100, because each item is its own nearest neighbour here.
found = similaripy.cosine(matrix, k=101, num_threads=int(sys.argv[3]), verbose=False)
print("kernel seconds", time.perf_counter() - start)
table = pd.DataFrame(
    {"item_id": item_ids[found.row], "neighbor_id": item_ids[found.col], "score": found.data}
)
Path(sys.argv[2]).mkdir(parents=True)
table[(found.row != found.col) & (found.data > 0)].to_parquet(f"{sys.argv[2]}/similarity")
