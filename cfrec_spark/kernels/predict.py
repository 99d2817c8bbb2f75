"""The weighted mean of the ratings of the K nearest neighbours that have one."""

import numpy as np

from cfrec_spark.kernels.jit import kernel
from cfrec_spark.kernels.ranking import Contest, enter, rank
from cfrec_spark.kernels.sparse import Array, Csr
from cfrec_spark.kernels.walk import Candidates


class NeighborMeans:
    """Fills `means` and `counts` (neighbours used) for each entry of `asked`, anchor -> via."""

    def __init__(
        self, asked: Csr, rated: Csr, ratings: Array, targets: int, k: int, least_score: float
    ) -> None:
        self.means = np.zeros(len(asked.columns))
        self.counts = np.zeros(len(asked.columns), np.int64)
        self._inputs = asked, rated, ratings, k, least_score
        self._scratch = np.zeros(targets), np.empty(targets), Contest.among(targets)

    def add(self, run: Candidates, similarities: Array, own_target: Array) -> None:
        _average(
            run, similarities, own_target, *self._inputs, *self._scratch, self.means, self.counts
        )


@kernel
def _average(
    run: Candidates,
    similarities: Array,
    own_target: Array,
    asked: Csr,
    rated: Csr,
    ratings: Array,
    k: int,
    least_score: float,
    by_target: Array,
    weights: Array,
    contest: Contest,
    means: Array,
    counts: Array,
) -> None:
    for row in range(len(run.starts) - 1):
        anchor = run.first + row
        for slot in range(run.starts[row], run.starts[row + 1]):
            by_target[run.targets[slot]] = similarities[slot]
        by_target[own_target[anchor]] = 0
        for question in range(asked.starts[anchor], asked.starts[anchor + 1]):
            via = asked.columns[question]
            first, end = rated.starts[via], rated.starts[via + 1]
            targets, values = rated.columns[first:end], ratings[first:end]
            entered = 0
            for place in range(len(targets)):
                weights[place] = by_target[targets[place]]
                enter(contest, entered, place, weights[place])
                entered += weights[place] >= least_score
            counts[question] = rank(contest, entered, weights, targets, k)
            total = weight = 0.0
            for place in contest.winners[: counts[question]]:
                total += weights[place] * values[place]
                weight += weights[place]
            means[question] = total / weight
        for slot in range(run.starts[row], run.starts[row + 1]):
            by_target[run.targets[slot]] = 0
