"""Each peer and cfrec in turn on one input, whole process, with a check that they agree."""

import csv
import json
import re
import subprocess
import sys
import time
from collections import defaultdict

import install
import numpy as np
import pandas as pd
import pyarrow.csv
import pyarrow.parquet as pq
import workspace as ws
from matplotlib.figure import Figure

from cfrec_spark.tasks import measures, routing, values
from cfrec_spark.tasks.lists import Cut
from cfrec_spark.tasks.matrix import Matrix, stack

PEER_TIMEOUT = 750
ALINKS_FORMULA = ["--user-offset", 5, "--user-exponent", -0.35]
SURPRISES_SETTINGS = ["--neighbors", 40, "--significance", 0, "--shrink", 0, "--min-neighbors", 1]


def _python(peer: str, script: str, log, name: str, *more) -> list:
    return [install.python_of(peer), ws.HERE / "peers" / script, log, ws.output(name), *more]


def _alink(log, name: str, mode: str) -> list:
    text = log.with_suffix(".csv")
    if not text.exists():
        table = pq.read_table(log, columns=["user_id", "item_id"])
        pyarrow.csv.write_csv(table, text, pyarrow.csv.WriteOptions(include_header=False))
    return [*install.alink(), text, ws.output(name), mode]


def _agreement(theirs: pd.DataFrame, ours: pd.DataFrame, tolerance: float) -> str:
    """Both are (key, key, value). Lists may end on different ties, so common pairs are compared."""
    both = ours.set_axis(["a", "b", "x"], axis=1).merge(theirs.set_axis(["a", "b", "y"], axis=1))
    return f"{np.isclose(both.x, both.y, rtol=tolerance).mean():.2%} of {len(both):,} values equal"


def _table(name: str, path: str) -> pd.DataFrame:
    return pd.read_parquet(ws.output(name) / path).iloc[:, :3]


def _alinks_scores(name: str) -> pd.DataFrame:
    dump = ws.output(f"{name} as text")
    dump.unlink(missing_ok=True)
    subprocess.run(
        [*install.alink(), ws.output(name), dump, "dump"], check=True, capture_output=True
    )
    csv.field_size_limit(sys.maxsize)
    with dump.open() as lines:
        lists = [(row[0], json.loads(row[1])) for row in csv.reader(lines) if row[0]]
    pairs = [
        (int(i), *pair)
        for i, own in lists
        for pair in zip(own["object"], own["score"], strict=True)
    ]
    return pd.DataFrame(pairs)


def compare(reuse: bool) -> None:
    sparse = ws.public("gowalla", ["gowalla/train.parquet"], "long_tail")
    dense = ws.public(
        "ml-1m", [f"ml-1m-implicit/{part}.parquet" for part in ("train", "test")], "dense"
    )
    clicks, (ratings, pairs) = ws.clicks(10_000_000), ws.rated(5_000_000)
    ratios = {}
    ws.header("work", "peer", "the peer", "cfrec", "ratio", "agreement")

    def race(work, peer, command, mine, check=None):
        name = f"{peer} {work}"
        theirs = ws.timed(name, command(name), PEER_TIMEOUT, reuse)
        ratios[f"{work}: {peer}"] = ratio = theirs.seconds / mine.seconds
        agreement = check(name) if check and theirs.outcome == "finished" else ""
        over = "over " * (theirs.outcome == "timed out")
        ws.row(work, peer, ws.shown(theirs), ws.shown(mine), f"{over}{ratio:.1f}×", agreement)

    for log, mode in ((dense, "default"), (clicks, "default"), (sparse, "exact")):
        work = f"Swing, {log.stem}"
        mine = ws.ours(work, "swing", "--input", log, "--top-n", 0, *ALINKS_FORMULA)

        def same_scores(name, work=work):
            return _agreement(_alinks_scores(name), _table(work, "swing/similarity"), 1e-4)

        check = same_scores if mode == "exact" else None  # by default, Alink samples
        race(
            work,
            f"Alink {mode}",
            lambda name, log=log, mode=mode: _alink(log, name, mode),
            mine,
            check,
        )
        if log != clicks:
            race(
                work,
                "recfarm",
                lambda name, log=log: _python("recfarm", "recfarm_swing.py", log, name),
                mine,
            )
    for log in (sparse, clicks):
        work = f"ItemCF and top 20, {log.stem}"
        mine = ws.ours(work, "itemcf", "--input", log)

        def same_cosines(name, work=work):
            return _agreement(_table(name, "similarity"), _table(work, "itemcf/similarity"), 1e-5)

        race(
            work,
            "RePlay",
            lambda name, log=log: _python("replay", "replay_itemknn.py", log, name),
            mine,
            same_cosines,
        )
        table = f"Cosine table, {log.stem}"
        mine = ws.ours(table, "itemcf", "--input", log, "--top-n", 0)
        race(
            table,
            "similaripy",
            lambda name, log=log: _python("similaripy", "similaripy_cosine.py", log, name, 0),
            mine,
            same_cosines,
        )
    for side in ("item", "user"):
        work = f"Pearson by {side}, {ratings.stem}"
        flags = ["--input", ratings, "--pairs", pairs, "--method", f"{side}cf", *SURPRISES_SETTINGS]
        mine = ws.ours(work, "predict", *flags)

        def same_predictions(name, work=work):
            return _agreement(
                _table(name, "predictions"), _table(work, "predict/predictions"), 1e-9
            )

        race(
            work, "scikit-surprise",
            lambda name, side=side: _python("surprise", "surprise_pearson.py", ratings, name, pairs, side),
            mine, same_predictions,
        )  # fmt: skip
    _chart(ratios)
    _kernels([sparse, clicks])


def _kernels(logs) -> None:
    ws.header("top-100 cosine, one thread", "similaripy", "cfrec's kernel", "ratio")
    for log in logs:
        name = f"similaripy on one thread {log.stem}"
        ws.timed(name, _python("similaripy", "similaripy_cosine.py", log, name, 1))
        theirs = float(re.search(r"kernel seconds (\S+)", ws.log_of(name).read_text())[1])
        entries = stack([Matrix.of_table(pq.read_table(log, columns=["user_id", "item_id"]))])
        by_user = routing.with_degrees(values.without_repeats(entries.transposed())).transposed()
        for matrix in (by_user.take_rows(np.arange(9)), by_user):  # the first loads the kernels
            start = time.perf_counter()
            inputs = defaultdict(Matrix, left=matrix, right=matrix)
            sum(map(len, measures.neighbors(measures.Measure("cosine", 0), [Cut(100)], 0, inputs)))
        mine = time.perf_counter() - start
        ws.row(log.stem, f"{theirs:.2f} s", f"{mine:.2f} s", f"{theirs / mine:.1f}×")


def _chart(ratios: dict[str, float]) -> None:
    figure = Figure((8, 0.3 * len(ratios) + 0.9), layout="constrained")
    axes = figure.subplots()
    names = sorted(ratios, key=ratios.get)
    bars = axes.barh(
        names,
        [ratios[n] for n in names],
        color=["#2563eb" if ratios[n] > 1 else "#9ca3af" for n in names],
    )
    axes.bar_label(bars, fmt="%.1f×", padding=3)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set(xlabel="the peer's time over cfrec's, whole process")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(ws.HOME / "peers.png", dpi=110)
