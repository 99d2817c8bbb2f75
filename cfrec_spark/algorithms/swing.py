"""Swing: items are substitutes when pairs of users share them and little else."""

import math
from collections.abc import Sequence
from functools import partial
from typing import ClassVar

from pydantic import Field, NonNegativeFloat
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from cfrec_spark.algorithms.caps import Caps
from cfrec_spark.algorithms.neighbors import Neighbors, View, ranked_in_sql
from cfrec_spark.algorithms.recommend import ItemRecommender
from cfrec_spark.algorithms.similarity import pairing_plan
from cfrec_spark.engine import sql
from cfrec_spark.engine.sharded import Sharded, receive
from cfrec_spark.engine.walk import Extras, Walk, send_all
from cfrec_spark.names import ITEM, NEIGHBOR, USER
from cfrec_spark.prepare.interactions import Interactions
from cfrec_spark.settings import redefault
from cfrec_spark.tasks import routing
from cfrec_spark.tasks.lists import Cut
from cfrec_spark.tasks.matrix import Matrix
from cfrec_spark.tasks.swing import PARTIAL, PARTS, SwingTask, add_parts

LEAST_HEAVY_USERS = 3000  # a smaller anchor is done sooner than its parts are gathered


class SwingFormula(Caps):
    """Swing"""

    alpha: NonNegativeFloat = 1.0
    """Added to the number of items that a pair of users shares."""
    user_offset: NonNegativeFloat = 0.0
    """Added to a user's number of items, in the user's weight."""
    user_exponent: float = Field(default=0.5, ge=-10, le=10)
    """A user weighs (offset + items) to minus this power; 0 weighs all alike."""


@redefault(normalize_weights=True, popularity=-0.25)
class Swing(SwingFormula, ItemRecommender):
    """s(i,j) = Σ w_u w_v / (alpha + |I_u ∩ I_v|) over the pairs {u,v} of users of both items,

    where w_u = (user_offset + |I_u|) ** -user_exponent.
    """

    job: ClassVar[str] = "swing"

    def find(self, events: Interactions) -> Neighbors:
        log = self.of_usual_users(events)
        self.check_work(log, USER)
        self.check_work(log, ITEM, self.max_item_users)
        sample = self.sample(log)
        view = View(self.neighbors, self.least_score)
        found = Neighbors(self.job, events, view, partial(self._compute, log, sample))
        if self.engine == "sql":
            pairs = sql.swing(
                self._scaled(log, sample), self.alpha, self.user_offset, self.user_exponent
            )
            found.in_sql = ranked_in_sql(pairs, self)
        return found

    def _scaled(self, log: Interactions, sample: DataFrame | None) -> DataFrame:
        """user_id, item_id, scale: m of n users form m(m-1) of the n(n-1) pairs; the rest get 0."""
        entries = log.merged.select(USER, ITEM)
        if sample is None or self.max_item_users is None:
            return entries.withColumn("scale", F.lit(1.0))
        n, m = F.col("degree").cast("double"), float(self.max_item_users)
        scale = F.when(F.col("chosen"), n * (n - 1) / (m * (m - 1))).when(~F.col("chosen"), 0.0)
        return entries.join(sample, [USER, ITEM], "left").select(
            USER, ITEM, scale.otherwise(1.0).alias("scale")
        )

    def _compute(
        self, log: Interactions, sample: DataFrame | None, cuts: Sequence[Cut], extras: Extras
    ) -> Sharded:
        left = right = log.by_user
        if log.has_values:
            left = right = right.map(lambda users: Matrix(users.rows, users.cols, users.csr))
        if sample is not None:
            chosen = Sharded.of(self._scaled(log, sample).where(F.col("scale") > 0))
            left = chosen.transposed(log.shards).map(routing.with_degrees).flipped()
        items, plan = log.shape[ITEM], pairing_plan(log, USER, has_values=False)
        heavy = max(LEAST_HEAVY_USERS, math.sqrt(items.pairs(self.max_item_users) / PARTS))
        task = SwingTask(self.alpha, self.user_offset, self.user_exponent, heavy, plan.blocks)
        walk = Walk(left, right, task.assign)
        lists = walk.run(plan, partial(task.neighbors, cuts), extras, NEIGHBOR)
        if min(items.most, self.max_item_users or items.most) <= heavy:
            return lists
        lists = lists.kept()
        about_items: Extras = {
            tag: extra for tag, extra in extras.items() if extra[1] is routing.to_all
        }
        sent = send_all(about_items | {PARTIAL: (lists.only(PARTIAL), routing.by_rows)}, 1)
        summed = receive(sent, 1, partial(add_parts, cuts), lists.row, lists.col)
        return lists.only(*(cut.tag for cut in cuts)).union(summed.kept())
