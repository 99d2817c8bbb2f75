"""spark-submit [spark options] jobs/usercf.py [the flags of `cfrec usercf`]"""

from cfrec_spark.cli.main import submit

if __name__ == "__main__":
    submit("usercf")
