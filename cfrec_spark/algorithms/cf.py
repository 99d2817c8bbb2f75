"""ItemCF, and UserCF, which is the same with users and items exchanged."""

from collections.abc import Sequence
from functools import partial
from typing import ClassVar, Literal, Self

from pydantic import model_validator
from pyspark.sql import DataFrame

from cfrec_spark.algorithms.neighbors import Neighbors, View, ranked_in_sql
from cfrec_spark.algorithms.recommend import History, ItemRecommender, LogRecommender
from cfrec_spark.algorithms.similarity import OTHER, Similarity, normalized, pairing_plan
from cfrec_spark.engine import sql
from cfrec_spark.engine.sharded import Sharded
from cfrec_spark.engine.walk import Extras, Walk
from cfrec_spark.errors import ConfigError
from cfrec_spark.names import ITEM, NEIGHBOR, USER
from cfrec_spark.prepare.interactions import Interactions
from cfrec_spark.prepare.options import Feedback
from cfrec_spark.settings import redefault
from cfrec_spark.tasks import measures, routing, values
from cfrec_spark.tasks.lists import Cut


class _Cooccurrence(Similarity, LogRecommender):
    """Recommendations"""

    rank_by: Literal["sum", "prediction"] = "sum"
    """With explicit ratings: rank by the sum of similarity times centred rating, or by the
    unclipped predicted rating, which wants --min-neighbors above 1."""

    @model_validator(mode="after")
    def _options_fit_together(self) -> Self:
        plain = self.weighting == "none" and self.min_common == 1
        damped = self.shrink or self.significance
        if self.engine == "sql" and (
            self.similarity not in ("count", "cosine") or damped or not plain
        ):
            raise ValueError("--engine sql computes only the plain count and cosine")
        return self

    @property
    def needs_ratings(self) -> bool:
        return super().needs_ratings or self.rank_by == "prediction"

    def check_feedback(self, feedback: Feedback) -> None:
        super().check_feedback(feedback)
        normalises = feedback == "explicit" and self.rating_norm != "none"
        if self.engine == "sql" and self.similarity == "cosine" and normalises:
            raise ConfigError("--engine sql does not normalise ratings: add --rating-norm none.")

    def find(self, events: Interactions) -> Neighbors:
        self.check_feedback(events.options.kind)
        log, side, via = self.capped(events), self.side, OTHER[self.side]
        self.check_work(log, via)

        def compute(cuts: Sequence[Cut], extras: Extras) -> Sharded:
            vectors = self.vectors(log, side)
            plan = pairing_plan(log, via, log.has_values or self.weighting != "none")
            task = partial(measures.neighbors, self.measure(log, side), cuts)
            return Walk(vectors, vectors, routing.dealt).run(plan, task, extras, NEIGHBOR)

        found = Neighbors(self.job, events, View(self.neighbors, self.least_score), compute)
        if self.engine == "sql":
            pairs = sql.cooccurrence(log.merged, side, via, cosine=self.similarity == "cosine")
            found.in_sql = ranked_in_sql(pairs, self)
        return found

    def _history(self, events: Interactions) -> History:
        if self.rank_by == "sum":
            return super()._history(events)
        ratings = normalized(events, self.side, self.norm_for(events)).kept()
        by_user, by_item = (ratings.by(side, events.shards) for side in (USER, ITEM))
        centres: Extras = {
            "users": (by_user.map(values.row_stats_only), routing.by_rows),
            "items": (by_item.map(values.row_stats_only), routing.to_all),
        }
        return History(by_user, centres)


@redefault(neighbors_of="candidate", normalize_weights=True, popularity=0.25)
class ItemCF(_Cooccurrence, ItemRecommender):
    """Items are similar when the same users take them: by default C_ij / sqrt(|U_i| |U_j|)."""

    job: ClassVar[str] = "itemcf"


class UserCF(_Cooccurrence):
    """Users are similar when they take the same items, and are recommended each other's."""

    job: ClassVar[str] = "usercf"
    side: ClassVar[str] = USER

    def similar_users(self, events: Interactions) -> DataFrame:
        """user_id, neighbor_id, score, rank"""
        return self.find(events).table()
