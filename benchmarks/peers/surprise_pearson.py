"""scikit-surprise's KNNWithMeans with Pearson: surprise_pearson.py RATINGS OUT PAIRS item|user."""

import sys
from pathlib import Path

import pandas as pd
import surprise

source, out, pairs_path, side = sys.argv[1:]
ratings = pd.read_parquet(source, columns=["user_id", "item_id", "rating"])
scale = surprise.Reader(rating_scale=(ratings.rating.min(), ratings.rating.max()))
model = surprise.KNNWithMeans(sim_options={"name": "pearson", "user_based": side == "user"})
model.fit(surprise.Dataset.load_from_df(ratings, scale).build_full_trainset())
pairs = pd.read_parquet(pairs_path, columns=["user_id", "item_id"])
pairs["prediction"] = [model.predict(*pair).est for pair in pairs.itertuples(index=False)]
Path(out).mkdir(parents=True)
pairs.to_parquet(f"{out}/predictions")
