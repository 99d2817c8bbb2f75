"""spark-submit [spark options] jobs/predict.py [the flags of `cfrec predict`]"""

from cfrec_spark.cli.main import submit

if __name__ == "__main__":
    submit("predict")
