"""What a blend knows of each candidate, and the formula that turns it into a score."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from cfrec_spark.kernels.sparse import Array
from cfrec_spark.tasks.matrix import Matrix, stack
from cfrec_spark.tasks.parcels import Inputs
from cfrec_spark.tasks.values import without_repeats

ITEM_USERS, ITEM_ACTIVITY, USER_ITEMS = "item_users", "item_activity", "user_items"
LEAD, ECHO = "_lead", "_echo"

_SHARE_UNIT = 0.002  # about the share of a long list's last item, which is little better than none
_LEAST_EXPONENT = -600  # so that no candidate's score rounds to 0


def names_for(jobs: Iterable[str]) -> list[str]:
    """UserCF has no echo, which would make one user's list depend on who else gets one."""
    of_jobs = (job + kind for job in jobs for kind in ("", LEAD, ECHO))
    return [
        *(name for name in of_jobs if name != "usercf" + ECHO),
        ITEM_USERS,
        ITEM_ACTIVITY,
        USER_ITEMS,
    ]


def factors(term: str) -> list[str]:
    return [name.strip() for name in term.split("*")]


def used_by(terms: Iterable[str]) -> list[str]:
    return sorted({name for term in terms for name in factors(term)})


def candidates(jobs: Sequence[str], inputs: Inputs) -> Matrix:
    """Each user and item that a job lists, once, with ascending columns."""
    listed = stack([inputs[job].pattern() for job in jobs])
    return without_repeats(listed.transposed().transposed())


def with_signals(cells: Matrix, names: Iterable[str], inputs: Inputs) -> Matrix:
    """`inputs` has the jobs' lists and their echoes, `users` and `items`."""
    users, items = inputs["users"].rows, inputs["items"].rows
    entries: dict[str, Array] = {}

    def signal(name: str) -> Array:
        if name == USER_ITEMS:
            return cells.of_row(np.log(users.look_up(users["degree"], cells.rows, 1)))
        if name == ITEM_USERS:
            return cells.of_col(np.log(items.look_up(items["degree"], cells.cols, 1)))
        if name == ITEM_ACTIVITY:
            return cells.of_col(items.look_up(items["activity"], cells.cols, 0))
        tag = name.removesuffix(LEAD)
        lists = inputs[tag]
        if tag not in entries:
            entries[tag] = cells.find(lists)
        found = np.zeros(len(cells) + 1)  # the last takes the entries that are no candidates
        found[entries[tag]] = (
            np.log1p(shares(lists, lists.values) / _SHARE_UNIT)
            if name == tag
            else np.log(lists["lead"])
        )
        return found[:-1]

    return cells.with_fields(**{name: signal(name) for name in names})


def shares(lists: Matrix, values: Array) -> Array:
    """Scaled to sum to 1 in each row."""
    return values / lists.of_row(lists.row_sums(values))


def formula(terms: Mapping[str, float], cells: Matrix) -> Array:
    """The sum of the terms: each is a number times one signal, or two."""
    total = np.zeros(len(cells))
    for term, coefficient in sorted(terms.items()):
        first, *others = factors(term)
        product = coefficient * cells[first]
        for name in others:
            product *= cells[name]
        total += product
    return total


def softmax(cells: Matrix, exponents: Array) -> Array:
    """Chances that sum to 1 in each row."""
    listed = cells.lengths > 0
    highest = np.zeros(len(cells.rows))
    highest[listed] = np.maximum.reduceat(exponents, cells.csr.starts[:-1][listed].astype(np.intp))
    return shares(cells, np.exp((exponents - cells.of_row(highest)).clip(_LEAST_EXPONENT)))
