"""Surprise: complements, directed in time."""

from cfrec_spark.algorithms.surprise.model import Surprise

__all__ = ["Surprise"]
