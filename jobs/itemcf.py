"""spark-submit [spark options] jobs/itemcf.py [the flags of `cfrec itemcf`]"""

from cfrec_spark.cli.main import submit

if __name__ == "__main__":
    submit("itemcf")
