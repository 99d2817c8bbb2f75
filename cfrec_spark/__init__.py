"""Neighbourhood collaborative filtering on Spark: ItemCF, UserCF, Swing and Surprise."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

# Names are imported on first use: executors import this package too, and need none of them.
_HOMES = {
    "interactions": "prepare.interactions",
    "Interactions": "prepare.interactions",
    "ItemCF": "algorithms.cf",
    "UserCF": "algorithms.cf",
    "Swing": "algorithms.swing",
    "Surprise": "algorithms.surprise",
    "propagate_labels": "algorithms.surprise.propagation",
    "Predictor": "algorithms.predict",
    "Blend": "algorithms.blend",
    "Rules": "algorithms.rules",
    "Split": "evaluation.splits",
    "Metrics": "evaluation.metrics",
    "scope": "engine.cache",
    "profile": "pipeline.profile",
    "read": "pipeline.inputs",
    "run": "pipeline.run",
    "ConfigError": "errors",
    "DataError": "errors",
}
__all__ = list(_HOMES)

if TYPE_CHECKING:
    from cfrec_spark.algorithms.blend import Blend as Blend
    from cfrec_spark.algorithms.cf import ItemCF as ItemCF
    from cfrec_spark.algorithms.cf import UserCF as UserCF
    from cfrec_spark.algorithms.predict import Predictor as Predictor
    from cfrec_spark.algorithms.rules import Rules as Rules
    from cfrec_spark.algorithms.surprise import Surprise as Surprise
    from cfrec_spark.algorithms.swing import Swing as Swing
    from cfrec_spark.evaluation.metrics import Metrics as Metrics
    from cfrec_spark.evaluation.splits import Split as Split
    from cfrec_spark.prepare.interactions import interactions as interactions


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
