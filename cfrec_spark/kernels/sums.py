"""What a walk can sum.

`add_path` is called for each path anchor -> via -> target, with the path's entries in the left and the
right matrix. It adds to totals[target], which has `width` sums, and says whether the path counts.
"""

from typing import NamedTuple

import numpy as np

from cfrec_spark.kernels.sparse import Array, Csr


class Paths(NamedTuple):
    """Nothing but the number of paths, which every walk counts."""

    width: int = 0

    def add_path(self, totals: Array, target: int, left: int, right: int) -> bool:
        return True


class Products(NamedTuple):
    """The dot product: Σ xy."""

    x: Array
    y: Array
    width: int = 1

    def add_path(self, totals: Array, target: int, left: int, right: int) -> bool:
        totals[target, 0] += self.x[left] * self.y[right]
        return True


class Moments(NamedTuple):
    """Σ xy, Σ xx, Σ yy, Σ x and Σ y over the common entries."""

    x: Array
    y: Array
    width: int = 5

    def add_path(self, totals: Array, target: int, left: int, right: int) -> bool:
        x, y = self.x[left], self.y[right]
        totals[target, 0] += x * y
        totals[target, 1] += x * x
        totals[target, 2] += y * y
        totals[target, 3] += x
        totals[target, 4] += y
        return True


class Evidence(NamedTuple):
    """Σ xy, its largest term, and the left entry that gave it: the first, among equals."""

    x: Array
    y: Array
    width: int = 3

    def add_path(self, totals: Array, target: int, left: int, right: int) -> bool:
        term = self.x[left] * self.y[right]
        largest, source = totals[target, 1], totals[target, 2]
        leads = (term - largest > 1e-12 * abs(term)) | (largest == 0)
        totals[target, 0] += term
        totals[target, 1] = term if leads else largest
        totals[target, 2] = float(left) if leads else source
        return True


class Timing(NamedTuple):
    """When the purchases behind each entry were made, and what "after" means."""

    left_starts: Array  # entry e was bought at times[starts[e]:starts[e + 1]], ascending
    left_times: Array
    right_starts: Array
    right_times: Array
    least_gap: int  # 0 lets the same instant count as after; 1 does not
    unit: float  # microseconds in a unit of time


class Followers(NamedTuple):
    """The target's occasions that follow one of the anchor's: their weight, and their number."""

    timing: Timing
    longest_gap: float
    decay: float  # an occasion weighs 1 / (1 + decay * gap)
    width: int = 2

    def add_path(self, totals: Array, target: int, left: int, right: int) -> bool:
        when = self.timing
        first, end = np.int64(when.left_starts[left]), when.left_starts[left + 1]
        passed = first
        for occasion in range(when.right_starts[right], when.right_starts[right + 1]):
            time = when.right_times[occasion]
            while passed < end and when.left_times[passed] + when.least_gap <= time:
                passed += 1
            if passed > first and time - when.left_times[passed - 1] <= self.longest_gap:
                gap = (time - when.left_times[passed - 1]) / when.unit
                totals[target, 0] += 1 / (1 + self.decay * gap)
                totals[target, 1] += 1
        return True


class ShortestGaps(NamedTuple):
    """Σ 1 / (1 + gap), by each user's shortest gap, for targets of a related category."""

    timing: Timing
    related: Csr  # category -> category
    anchor_category: Array
    target_category: Array
    open_to: Array  # scratch: for each category, the last anchor that it was related to
    anchor: Array  # scratch: the current anchor
    width: int = 1

    def begin_anchor(self, anchor: int) -> None:
        self.anchor[0] = anchor
        category = self.anchor_category[anchor]
        for entry in range(self.related.starts[category], self.related.starts[category + 1]):
            self.open_to[self.related.columns[entry]] = anchor

    def add_path(self, totals: Array, target: int, left: int, right: int) -> bool:
        if self.open_to[self.target_category[target]] != self.anchor[0]:
            return False
        when = self.timing
        earlier, later = np.int64(when.left_starts[left]), np.int64(when.right_starts[right])
        shortest = np.inf
        while earlier < when.left_starts[left + 1] and later < when.right_starts[right + 1]:
            gap = when.right_times[later] - when.left_times[earlier]
            if gap >= when.least_gap:
                shortest = min(shortest, gap)
                earlier += 1
            else:
                later += 1
        totals[target, 0] += 1 / (1 + shortest / when.unit)
        return shortest < np.inf
