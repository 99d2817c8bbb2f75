"""Surprise's two levels joined: item scores, and cluster scores expanded to best-sellers."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cfrec_spark.kernels.jit import kernel
from cfrec_spark.kernels.sparse import Array, Csr
from cfrec_spark.kernels.walk import RUN, Candidates


class Clustering(NamedTuple):
    anchor_cluster: Array  # by anchor: its anchor at the cluster level
    target_cluster: Array  # by target: its target at the cluster level
    best_sellers: Csr  # cluster -> targets


class Levels:
    def __init__(self, clustering: Clustering) -> None:
        targets, clusters = len(clustering.target_cluster), len(clustering.best_sellers.starts) - 1
        self._clustering = clustering
        self._scratch = np.zeros(clusters), np.zeros(targets, np.bool_)
        self._room = Candidates.room(targets, width=2)

    def join(
        self, items: Candidates, item_scores: Array, clusters: Candidates, cluster_scores: Array
    ) -> Iterator[Candidates]:
        """Candidates for the anchors of `items`, whose two sums are s1 and s2."""
        first = items.first
        levels = items, item_scores, clusters, cluster_scores, self._clustering
        while first < items.anchors.stop:
            reached = _join(first, *levels, *self._scratch, self._room)
            yield self._room.filled(first, reached)
            first = reached


@kernel
def _join(
    first: int,
    items: Candidates,
    item_scores: Array,
    clusters: Candidates,
    cluster_scores: Array,
    clustering: Clustering,
    by_cluster: Array,
    present: Array,
    out: Candidates,
) -> int:
    used, last = 0, items.first + len(items.starts) - 1
    for anchor in range(first, last):
        if used > RUN:
            return anchor
        begin, row = used, anchor - items.first
        for slot in range(items.starts[row], items.starts[row + 1]):
            if item_scores[slot] > 0:
                out.targets[used], out.sums[0, used] = items.targets[slot], item_scores[slot]
                present[items.targets[slot]] = True
                used += 1
        row = clustering.anchor_cluster[anchor] - clusters.first
        sellers = clustering.best_sellers
        for slot in range(clusters.starts[row], clusters.starts[row + 1]):
            cluster = clusters.targets[slot]
            by_cluster[cluster] = cluster_scores[slot]
            for target in sellers.columns[sellers.starts[cluster] : sellers.starts[cluster + 1]]:
                if cluster_scores[slot] > 0 and not present[target]:
                    out.targets[used], out.sums[0, used] = target, 0.0
                    used += 1
        for place in range(begin, used):
            out.sums[1, place] = by_cluster[clustering.target_cluster[out.targets[place]]]
            present[out.targets[place]] = False
        for slot in range(clusters.starts[row], clusters.starts[row + 1]):
            by_cluster[clusters.targets[slot]] = 0
        out.starts[anchor - first + 1] = used
    return last
