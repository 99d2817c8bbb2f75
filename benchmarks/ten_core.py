"""ten_core.py LOG OUT keeps the users and items that have ten interactions with each other.

Gowalla was filtered so before it was split. Tuning on the same filter of its training part gives a
validation split that is made as the test split was.
"""

import sys

import pandas as pd

log = pd.read_parquet(sys.argv[1])
while True:
    sizes = [log.groupby(side)[side].transform("size") for side in ("user_id", "item_id")]
    keep = (sizes[0] >= 10) & (sizes[1] >= 10)
    if keep.all():
        break
    log = log[keep]
log.to_parquet(sys.argv[2], index=False)
