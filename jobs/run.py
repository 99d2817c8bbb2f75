"""spark-submit [spark options] jobs/run.py [the flags of `cfrec run`]"""

from cfrec_spark.cli.main import submit

if __name__ == "__main__":
    submit("run")
