"""spark-submit [spark options] jobs/swing.py [the flags of `cfrec swing`]"""

from cfrec_spark.cli.main import submit

if __name__ == "__main__":
    submit("swing")
