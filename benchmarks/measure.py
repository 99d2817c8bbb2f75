"""Wall time and peak memory of a whole process tree."""

import contextlib
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

import psutil


@dataclass(frozen=True)
class Measurement:
    seconds: float
    peak_gib: float
    outcome: str  # "finished", "timed out" or "failed"


def measure(command: list[str], log: Path, timeout: float, env=None) -> Measurement:
    """Run `command` with its output in `log`, and stop its whole tree after `timeout` seconds."""
    start, peak = time.perf_counter(), 0
    with log.open("w") as output:
        process = psutil.Popen(command, stdout=output, stderr=subprocess.STDOUT, env=env)
        while time.perf_counter() - start < timeout:
            peak = max(peak, _resident_bytes(process))
            with contextlib.suppress(psutil.TimeoutExpired):
                outcome = "failed" if process.wait(0.2) else "finished"
                return Measurement(time.perf_counter() - start, peak / 2**30, outcome)
        for member in [*process.children(recursive=True), process]:
            with contextlib.suppress(psutil.NoSuchProcess):
                member.kill()
    return Measurement(timeout, peak / 2**30, "timed out")


def _resident_bytes(root: psutil.Process) -> int:
    total = 0
    with contextlib.suppress(psutil.NoSuchProcess):
        for member in [root, *root.children(recursive=True)]:
            total += member.memory_info().rss
    return total
