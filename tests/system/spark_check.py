"""The part of spark_check.sh that runs in Spark."""

import sys

from pyspark.ml.recommendation import ALSModel
from pyspark.sql import SparkSession
from pyspark.sql import functions as sql

spark = (
    SparkSession.builder.master("local[2]")
    .config(map={"spark.ui.enabled": False, "spark.ui.showConsoleProgress": False})
    .getOrCreate()
)
spark.sparkContext.setLogLevel("ERROR")


def with_sparks_ids(name, table):
    rows = spark.read.parquet(f"{name}.{table}.parquet")
    for side in ("user", "item"):
        ids = spark.read.parquet(f"{name}.spark/{side}Ids").withColumnRenamed("original", side)
        rows = rows.join(ids, side).drop(side).withColumnRenamed("id", side)
    return rows


def compare(what, ours, theirs, keys, expected):
    gaps = ours.join(theirs, keys).select(sql.abs(sql.col("score") - sql.col("prediction")).alias("gap"))
    rows, gap = gaps.agg(sql.count("gap"), sql.max("gap")).first()
    print(f"{what}: {rows} scores, which differ by at most {gap:.1e}")
    assert rows == expected > 0
    assert gap < 1e-5


for name in sys.argv[1:]:
    model = ALSModel.load(f"{name}.spark")
    pairs = with_sparks_ids(name, "scores")
    given = spark.read.parquet(f"{name}.scores.parquet").count()
    compare(f"{name}, pairs", pairs, model.transform(pairs.select("user", "item").distinct()), ["user", "item"], given)
    best = model.recommendForAllUsers(5).select("user", sql.posexplode("recommendations"))
    best = best.select("user", (sql.col("pos") + 1).alias("rank"), sql.col("col.rating").alias("prediction"))
    compare(f"{name}, lists", with_sparks_ids(name, "lists"), best, ["user", "rank"], 5 * model.userFactors.count())
print(f"Spark {spark.version} gives our scores")
