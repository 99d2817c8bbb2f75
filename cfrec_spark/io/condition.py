"""The user's --where condition."""

import re

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from cfrec_spark.errors import ConfigError
from cfrec_spark.names import FAULT

_COMPARED_WITH_NUMBER = re.compile(
    r"""'[^']*'|"[^"]*"|(?P<name>\w+|`[^`]+`)"""
    r"(?=(\s*[<>=!]+|\s+(not\s+)?(between|in))[\s(]*-?\.?\d)",
    re.IGNORECASE,
)


def filtered(frame: DataFrame, condition: str, path: str) -> DataFrame:
    """Malformed rows stay, to be counted: the condition cannot tell whether they are wanted."""
    is_malformed = F.col(FAULT).isNotNull() if FAULT in frame.columns else F.lit(False)
    try:
        return frame.where(F.expr(_with_numeric_comparisons(condition, frame)) | is_malformed)
    except AnalysisException as error:
        raise ConfigError(
            f"--where does not fit {path}: {str(error).strip().splitlines()[0]}"
        ) from None


def _with_numeric_comparisons(condition: str, frame: DataFrame) -> str:
    """For `rating > 3` on text, Spark 3.5 would cut 3.5 to 3, and Spark 4 would fail."""
    texts = {name.lower() for name, kind in frame.dtypes if kind == "string"}

    def as_number(found: re.Match[str]) -> str:
        if (found["name"] or "").strip("`").lower() not in texts:
            return found[0]
        return f"try_cast(replace({found['name']}, ',', '.') as decimal(38, 12))"

    return _COMPARED_WITH_NUMBER.sub(as_number, condition)
