"""RePlay's ItemKNN table and top 20 for every user: replay_itemknn.py LOG OUT."""

import os
import sys

from pyspark.sql import SparkSession
from pyspark.sql import functions as F
from replay.data import Dataset, FeatureHint, FeatureInfo, FeatureSchema, FeatureType
from replay.models import ItemKNN
from replay.utils.session_handler import State

os.environ["PYSPARK_PYTHON"] = sys.executable
spark = (
    SparkSession.builder.master("local[*]")
    .config("spark.driver.memory", "16g")
    .config("spark.driver.bindAddress", "127.0.0.1")
    .config("spark.driver.host", "127.0.0.1")
    .config("spark.ui.enabled", "false")
    .config("spark.sql.shuffle.partitions", 3 * os.cpu_count())
    .getOrCreate()
)
State(spark)
log = spark.read.parquet(sys.argv[1]).select("user_id", "item_id").distinct()
schema = FeatureSchema(
    [
        FeatureInfo("user_id", FeatureType.CATEGORICAL, FeatureHint.QUERY_ID),
        FeatureInfo("item_id", FeatureType.CATEGORICAL, FeatureHint.ITEM_ID),
        FeatureInfo("rating", FeatureType.NUMERICAL, FeatureHint.RATING),
    ]
)
dataset = Dataset(schema, log.withColumn("rating", F.lit(1.0)).cache(), check_consistency=False)
model = ItemKNN(num_neighbours=100)
model.fit(dataset)
model.similarity.toDF("item_id", "neighbor_id", "score").write.parquet(f"{sys.argv[2]}/similarity")
model.predict(dataset, k=20).write.parquet(f"{sys.argv[2]}/recommendations")
