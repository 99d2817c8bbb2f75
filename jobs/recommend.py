"""spark-submit [spark options] jobs/recommend.py [the flags of `cfrec recommend`]"""

from cfrec_spark.cli.main import submit

if __name__ == "__main__":
    submit("recommend")
