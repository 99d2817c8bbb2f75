"""The report's charts, as SVG images."""

import base64
import io
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cfrec_spark.report.summaries import Exposure
from cfrec_spark.report.text import printable

BLUE, GREY = "#2563eb", "#9ca3af"
_STYLE: dict[Any, Any] = {
    "font.size": 9,
    "svg.fonttype": "none",  # the browser draws the text, in whatever script it is
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.titleweight": "bold",
    "axes.titlesize": 10,
}


class Gallery:
    """Collects charts, each as its title and a data URI."""

    def __init__(self) -> None:
        self.charts: list[tuple[str, str]] = []

    def histogram(self, title: str, edges: np.ndarray, counts: np.ndarray, x: str, y: str) -> None:
        if len(counts):
            with self._chart(title) as axes:
                axes.stairs(counts, edges, fill=True, color=BLUE)
                axes.set(xscale="log", xlabel=x, ylabel=y)

    def tail(
        self, title: str, sizes: Sequence[float], counts: Sequence[float], x: str, y: str
    ) -> None:
        """How many reach each size."""
        with self._chart(title) as axes:
            axes.loglog(sizes, np.cumsum(counts[::-1])[::-1], color=BLUE, marker=".", markersize=3)
            axes.set(xlabel=x, ylabel=f"{y} with that many or more")

    def bars(self, title: str, values: Mapping[str, float], x: str) -> None:
        with self._chart(title, height=max(2.6, 0.8 + 0.2 * len(values))) as axes:
            axes.barh(list(values), list(values.values()), color=BLUE)
            axes.invert_yaxis()
            axes.set(xlabel=x)

    def days(self, title: str, rows: Mapping[str, int]) -> None:
        dates = np.array(list(rows), "datetime64[D]")
        with self._chart(title) as axes:
            axes.plot(
                dates, list(rows.values()), color=BLUE, linewidth=1, marker="." * (len(rows) < 60)
            )
            axes.set_ylim(bottom=0)
            axes.tick_params("x", labelrotation=30)

    def exposure(self, title: str, by_job: Mapping[str, Exposure]) -> None:
        with self._chart(title) as axes:
            axes.plot(
                100 * next(iter(by_job.values())).curve_in_log, "--", color=GREY, label="the log"
            )
            for job, found in by_job.items():
                axes.plot(100 * found.curve, label=job)
            axes.set(xlabel="% of items, most popular first", ylabel="% of rows")
            axes.legend(frameon=False)

    def theta(self, category: str, rows: Sequence[Mapping[str, Any]]) -> None:
        with self._chart(category, height=3.2) as axes:
            places = range(len(rows))
            axes.barh(
                places,
                [row["score"] for row in rows],
                color=[BLUE if row["related"] else GREY for row in rows],
            )
            names = [printable(row["related_category"])[:24] for row in rows]
            axes.set_yticks(places, names, fontsize=7, parse_math=False)
            axes.axhline(
                sum(row["related"] for row in rows) - 0.5,
                color="black",
                linewidth=0.8,
                linestyle=":",
            )
            axes.invert_yaxis()
            axes.set(xlabel="θ")

    @contextmanager
    def _chart(self, title: str, height: float = 2.6) -> Iterator[Axes]:
        with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of glyphs that only the browser needs to have
            figure, image = Figure((4, height), layout="constrained"), io.BytesIO()
            axes = figure.subplots()
            axes.set_title(printable(title)[:34], parse_math=False)
            yield axes
            figure.savefig(image, format="svg", metadata={"Date": None})
        self.charts.append(
            (title[:80], f"data:image/svg+xml;base64,{base64.b64encode(image.getvalue()).decode()}")
        )
