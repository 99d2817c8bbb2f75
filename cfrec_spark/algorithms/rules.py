"""Rules on what is shown. They apply before the cut, and never change what counts as evidence."""

from dataclasses import dataclass
from functools import lru_cache

from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import DataType

from cfrec_spark.engine.cache import keep
from cfrec_spark.engine.expressions import union
from cfrec_spark.engine.sharded import Sharded
from cfrec_spark.engine.walk import Extras
from cfrec_spark.errors import ConfigError, DataError
from cfrec_spark.names import ITEM, USER
from cfrec_spark.prepare.ids import matched, present
from cfrec_spark.prepare.interactions import Interactions
from cfrec_spark.tasks import routing, values
from cfrec_spark.tasks.lists import Cut


@dataclass(frozen=True)
class Rules:
    eligible: DataFrame | None = None
    """item_id: only these are shown."""
    blocked: DataFrame | None = None
    """item_id: these are never shown."""
    users: DataFrame | None = None
    """user_id: only these get a list."""
    seen: DataFrame | None = None
    """user_id, item_id: further items to treat as seen, such as those before the window."""
    items: DataFrame | None = None
    """item_id, category: for the two rules on categories, and for backfill to know new items."""
    keep_seen: bool = False
    max_per_category: int | None = None
    same_category: bool = False
    """An item's list holds only items of its own category."""
    backfill: bool = False
    """Fill short lists with the most popular items that the other rules allow."""

    def __post_init__(self) -> None:
        if (self.max_per_category or self.same_category) and self.items is None:
            raise ConfigError("A rule on categories needs an items table with their categories.")

    @property
    def limit_item_lists(self) -> bool:
        listed = self.eligible is not None or self.blocked is not None
        return listed or bool(self.max_per_category or self.same_category or self.backfill)

    def cut(self, length: int, least_score: float, tag: str, for_users: bool) -> Cut:
        return Cut(
            length,
            least_score,
            tag,
            only_eligible=self.eligible is not None,
            same_category=self.same_category and not for_users,
            per_category=self.max_per_category or 0,
            backfill=self.backfill,
        )

    def inputs(self, tag: str, events: Interactions, popularity: Sharded) -> Extras:
        """What every block needs to know of the items, tagged for the cut `tag`."""
        lists = {"eligible": self.eligible, "blocked": self.blocked}
        inputs = {
            name: Sharded.of_ids(in_log_terms(frame, events, f"the {name} items", ITEM), ITEM)
            for name, frame in lists.items()
            if frame is not None
        }
        if self.items is not None and (self.max_per_category or self.same_category):
            inputs["categories"] = Sharded.of(categories(self.items, events))
        if self.backfill:
            inputs["popularity"] = popularity.map(values.row_stats_only)
        return {f"{tag}/{name}": (matrix, routing.to_all) for name, matrix in inputs.items()}

    def new_items(self, tag: str, events: Interactions) -> Extras:
        """The catalogue's items that the log lacks, which backfill gives a list."""
        known = [frame for frame in (self.items, self.eligible) if frame is not None]
        if not (self.backfill and known):
            return {}
        listed = union(in_log_terms(frame, events, "the items", ITEM) for frame in known)
        new = listed.join(events.degrees(ITEM), ITEM, "left_anti")
        return {f"{tag}/newcomers": (Sharded.of_ids(new, ITEM), routing.by_rows)}

    def audience(self, tag: str, events: Interactions) -> Extras:
        """The users who get a list, where that is not simply those whom a walk reaches."""
        if self.users is not None:
            users = Sharded.of_ids(in_log_terms(self.users, events, "the users", USER), USER)
        elif self.backfill:
            users = events.by_user.map(values.row_stats_only)
        else:
            return {}
        return {f"{tag}/newcomers": (users, routing.by_rows)}


NO_RULES = Rules()


def in_log_terms(frame: DataFrame, events: Interactions, source: str, *ids: str) -> DataFrame:
    """These id columns, in the types that they have in the log."""
    for name in ids:
        frame = matched(frame, name, events.type_of(name), source)
    return frame.select(*ids)


def categories(items: DataFrame, events: Interactions) -> DataFrame:
    """item_id, category, for the items that have one. An item may not have two."""
    return one_each(items, "category", events.type_of(ITEM), "the items table")


@lru_cache(maxsize=4)  # several steps ask, and the check is a Spark job
def one_each(table: DataFrame, label: str, id_type: DataType, source: str) -> DataFrame:
    """item_id and the label of each item that has one."""
    labels = present(F.col(label), table.schema[label].dataType).alias(label)
    labelled = matched(table, ITEM, id_type, source).select(ITEM, labels)
    labelled = labelled.where(F.col(label).isNotNull())
    spans = keep(labelled.groupBy(ITEM).agg(F.min(label).alias(label), F.max(label).alias("other")))
    twice = spans.where(F.col(label) != F.col("other"))
    for item, first, second in twice.take(1):
        raise DataError(
            f"In {source}, item {item!r} has more than one {label}: {first!r} and {second!r}. "
            "Keep one for each item."
        )
    return spans.drop("other")
