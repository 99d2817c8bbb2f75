"""How time, memory and shuffle grow with the log, and with the workers."""

import json
import sys
import tempfile
from pathlib import Path

import workspace as ws


def _shuffled_bytes(events: Path) -> int:
    lines = (
        line
        for file in events.iterdir()
        for line in file.open()
        if "SparkListenerTaskEnd" in line[:40]
    )
    metrics = (json.loads(line).get("Task Metrics") for line in lines)
    return sum(own["Shuffle Write Metrics"]["Shuffle Bytes Written"] for own in metrics if own)


def by_rows(jobs: list[str], sizes: list[int], top_n: int) -> None:
    ws.header("job", "rows", "whole process", "pairs", "ns a pair", "shuffle bytes a row")
    for rows in sizes:
        for job in jobs:
            with tempfile.TemporaryDirectory() as events:
                recording = {
                    "enabled": "true",
                    "dir": events,
                    "compress": "false",
                    "rolling.enabled": "false",
                }
                flags = [
                    f"--spark-conf=spark.eventLog.{key}={value}" for key, value in recording.items()
                ]
                name = f"scale {job} {rows}"
                result = ws.ours(name, job, "--input", ws.clicks(rows), "--top-n", top_n, *flags)
                shuffled = _shuffled_bytes(Path(events))
            degrees = json.loads((ws.output(name) / job / "_manifest.json").read_text())["degrees"]
            sides = [degrees[side] for side in ("user_id", "item_id")[: 1 + (job == "swing")]]
            pairs = sum(
                n * size**2
                for side in sides
                for n, size in zip(side["keys"], side["up_to"], strict=True)
            )
            ws.row(
                job,
                f"{rows:,}",
                ws.shown(result),
                f"{pairs:.2g}",
                f"{1e9 * result.seconds / pairs:.1f}",
                f"{shuffled / rows:.0f}",
            )


def by_workers(rows: int) -> None:
    """Needs `make dist`."""
    sys.path.insert(0, str(ws.HERE.parent))
    from tests.cluster.conftest import standalone

    ws.header("workers of one core", f"Swing, {rows:,} rows")
    for workers in (1, 2):
        name = f"workers {workers}"
        with tempfile.TemporaryDirectory() as folder, standalone(Path(folder), workers) as cluster:
            flags = ["--input", ws.clicks(rows), "--output", ws.output(name), "--top-n", 0]
            full_jit = ["--conf", "spark.executor.extraJavaOptions=-XX:+UseParallelGC"]
            result = ws.timed(name, cluster.submission("swing", *flags, options=full_jit))
        ws.row(workers, "failed" if result.outcome == "failed" else f"{result.seconds:.1f} s")
