"""spark-submit [spark options] jobs/evaluate.py [the flags of `cfrec evaluate`]"""

from cfrec_spark.cli.main import submit

if __name__ == "__main__":
    submit("evaluate")
