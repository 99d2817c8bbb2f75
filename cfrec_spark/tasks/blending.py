"""The blend of several jobs' lists, for the users of one block."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from cfrec_spark.kernels.sums import Evidence
from cfrec_spark.tasks import signals
from cfrec_spark.tasks.block import summing
from cfrec_spark.tasks.matrix import Matrix, stack
from cfrec_spark.tasks.parcels import Inputs
from cfrec_spark.tasks.scoring import Audience, at_step, evidence_of, explained


def as_part(source: int, weight: float, as_text: bool, has_lead: bool, lists: Matrix) -> Matrix:
    """One job's lists as a part of a blend: each list's values sum to the job's weight."""
    lists = lists.where(lists["score"] > 0)
    because = lists["because"]
    if as_text and len(because) and isinstance(because[0], bytes):
        because = np.asarray(np.frompyfunc(bytes.hex, 1, 1)(because))
    elif as_text:
        because = pa.array(because).cast(pa.string()).to_numpy(zero_copy_only=False)
    fields = {
        "value": weight * signals.shares(lists, lists["score"]),
        "because": because,
        "source": np.full(len(lists), source, np.int8),
    }
    return replace(lists, fields=fields | ({"lead": lists["lead"]} if has_lead else {}))


@dataclass(frozen=True)
class Blending:
    audience: Audience
    jobs: Sequence[str]
    terms: Mapping[str, float]

    def blend(self, _: int, inputs: Inputs) -> Iterator[Matrix]:
        block = self.audience.block(summing(self._parts(inputs)), inputs)
        walk = block.walk(Evidence(block.left.values, np.ones(len(block.right))))
        scored = ((run, run.total(), evidence_of(run)) for run in walk)
        for lists in self.audience.lists(block, scored, inputs):
            reasons = {name: at_step(lists, block.left[name]) for name in ("because", "source")}
            yield explained(lists, **reasons)

    def _parts(self, inputs: Inputs) -> Matrix:
        """The jobs' entries. Those of one cell add up to its score, and the largest explains it."""
        if not self.terms:
            return stack([inputs.pop(job) for job in self.jobs if job in inputs])
        cells = signals.candidates(self.jobs, inputs)
        known = signals.with_signals(cells, signals.used_by(self.terms), inputs)
        scores = signals.softmax(cells, signals.formula(self.terms, known))
        del known
        parts = stack([inputs.pop(job) for job in self.jobs])
        cell = cells.find(parts)
        scale = scores / np.bincount(cell, parts.values, len(cells))
        return parts.with_fields(value=parts.values * scale[cell])
