"""The DataFrame API on one session: connect_client.py sc://HOST:PORT SHOP prints its results."""

import json
import sys

from pyspark.sql import SparkSession
from pyspark.sql import functions as F

import cfrec_spark as cf


def results(spark, shop):
    log, items = (spark.read.parquet(f"{shop}/{name}.parquet") for name in ("purchases", "items"))
    with cf.scope():
        events = cf.interactions(log, time="timestamp")
        ratings = cf.interactions(
            log.withColumn("rating", F.length("item_id") % 5), feedback="explicit"
        )
        train, test = cf.Split(split="last").apply(events)
        rules = cf.Rules(items=items, max_per_category=2, backfill=True)
        tables = [
            cf.Swing().similar_items(events),
            cf.ItemCF().recommend(events, rules=rules),
            cf.UserCF(neighbors=3).similar_users(events),
            cf.Surprise(cluster_rounds=2).similar_items(events, items),
            cf.Predictor().predict(ratings, log.where("user_id < 9")),
        ]
        recall = cf.Metrics().of_lists(cf.Swing().recommend(train), test.merged)["recall@20"]
        return [round(recall, 9), *(sorted(map(str, table.collect())) for table in tables)]


if __name__ == "__main__":
    print(json.dumps(results(SparkSession.builder.remote(sys.argv[1]).getOrCreate(), sys.argv[2])))
