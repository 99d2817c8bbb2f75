"""spark-submit [spark options] jobs/surprise.py [the flags of `cfrec surprise`]"""

from cfrec_spark.cli.main import submit

if __name__ == "__main__":
    submit("surprise")
