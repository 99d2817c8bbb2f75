"""Top-N lists for the users of one block."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from cfrec_spark.kernels.sparse import Array
from cfrec_spark.kernels.sums import Evidence, Products
from cfrec_spark.kernels.walk import Candidates
from cfrec_spark.tasks.block import Block
from cfrec_spark.tasks.lists import Cut, Scored, cut_lists, with_backfill
from cfrec_spark.tasks.matrix import Matrix, stack
from cfrec_spark.tasks.measures import NOISE
from cfrec_spark.tasks.parcels import Inputs

_EVIDENCE = ("sum", "largest", "step")


@dataclass(frozen=True)
class Audience:
    """Who gets a list, and what each must not be shown."""

    cut: Cut
    only_chosen: bool  # the users of the cut's input `newcomers`
    seen: tuple[str, ...]  # the tags of the inputs, item -> user, that hold seen items

    def block(self, whole: Block, inputs: Inputs) -> Block:
        if self.only_chosen:
            chosen = self.cut.input(inputs, "newcomers").rows
            whole = whole.of_anchors(chosen.find(whole.anchors) >= 0)
        return with_backfill(whole, inputs, [self.cut])

    def lists(self, block: Block, scored: Iterator[Scored], inputs: Inputs) -> Iterator[Matrix]:
        """`scored` has the field `step`: the left entry that contributed most."""
        seen = (
            stack([inputs[tag].pattern() for tag in self.seen]).on_cols(block.anchors).transposed()
        )
        seen = seen.where(~seen.repeats())
        return cut_lists(block, scored, seen.on_cols(block.targets).csr, inputs, [self.cut])


@dataclass(frozen=True)
class Scoring:
    audience: Audience
    popularity: float
    history_popularity: float
    min_neighbors: int
    via_items: bool  # the ratings are then the left matrix, and otherwise the right
    predicts: bool  # rank by predicted rating, not by the sum

    def recommend(self, _: int, inputs: Inputs) -> Iterator[Matrix]:
        block = self.audience.block(Block.received(inputs), inputs)
        scores = self._predictions if self.predicts else self._sums
        vias = block.right.rows.ids.to_numpy(zero_copy_only=False)
        for lists in self.audience.lists(block, scores(block, inputs), inputs):
            via = at_step(lists, block.left.csr.columns)
            because = vias[via] if len(vias) else np.zeros(len(lists))
            yield explained(lists, because=because, lead=_lead(lists))

    def _sums(self, block: Block, inputs: Inputs) -> Iterator[Scored]:
        items = inputs["items"].rows
        by_target = np.ones(len(block.targets))
        if self.popularity:
            by_target = items.look_up(items["degree"], block.targets, 1) ** self.popularity
        by_anchor, x, y = np.ones(len(block.anchors)), block.left.values, block.right.values
        if self.history_popularity:
            sizes = block.right.lengths.clip(1).astype(np.float64)
            if self.via_items:
                sizes = items.look_up(items["degree"], block.right.rows, 1)
            x = x * block.left.of_col(sizes**self.history_popularity)
        signed = min(x.min(initial=0), y.min(initial=0)) < 0
        for run in block.walk(Evidence(x, y)):
            scores = run.scaled(run.total(), by_anchor, by_target)
            if signed:
                scores *= run.total() > NOISE * np.abs(run.total(1))
            if self.min_neighbors > 1:
                scores *= run.shared >= self.min_neighbors
            yield run, scores, evidence_of(run)

    def _predictions(self, block: Block, inputs: Inputs) -> Iterator[Scored]:
        (user_centre, user_spread), (item_centre, item_spread) = (
            [
                known.look_up(known.get(name, neutral), axis, neutral)
                for name, neutral in (("centre", 0.0), ("spread", 1.0))
            ]
            for known, axis in (
                (inputs["users"].rows, block.anchors),
                (inputs["items"].rows, block.targets),
            )
        )
        x, y = block.left.values, block.right.values
        weights = (np.ones_like(x), y) if self.via_items else (x, np.ones_like(y))
        walks = block.walk(Evidence(x, y)), block.walk(Products(*weights))
        for run, weighed in zip(*walks, strict=True):
            scores = run.scaled(run.total() / weighed.total(), user_spread, item_spread)
            scores += run.of_anchor(user_centre) + item_centre[run.targets]
            scores[run.shared < self.min_neighbors] = np.nan
            yield run, scores, evidence_of(run)


def _lead(lists: Matrix) -> Array:
    """The part of each sum that its largest term gave; 1 where dislikes make that meaningless."""
    largest, total = lists["largest"], lists["sum"]
    return np.divide(
        largest, total, out=np.ones(len(lists)), where=(largest > 0) & (largest < total)
    )


def evidence_of(run: Candidates) -> dict[str, Array]:
    """The fields of a walk that summed `Evidence`, which `explained` drops again."""
    return {name: run.total(place) for place, name in enumerate(_EVIDENCE)}


def at_step(lists: Matrix, by_left_entry: Array) -> Array:
    if not len(by_left_entry):  # a block of fillers alone
        return np.zeros(len(lists), np.int8)
    return by_left_entry[lists["step"].astype(np.int64)]


def explained(lists: Matrix, **reasons: Array) -> Matrix:
    fields = {name: values for name, values in lists.fields.items() if name not in _EVIDENCE}
    return replace(lists, fields=fields | reasons)
