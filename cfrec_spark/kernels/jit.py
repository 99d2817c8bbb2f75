"""How kernels are compiled and cached."""

import contextlib
import hashlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.extending import intrinsic

# Kernels never allocate, so they can do without the reference counting that slows inner loops.
OPTIONS = {"_nrt": False, "error_model": "numpy"}


def _cache_folder() -> str | None:
    """A folder named for the kernels' source: Numba alone misses edits to inlined helpers."""
    sources = sorted(Path(__file__).parent.glob("*.py"))
    if not sources:  # imported from a zip or a wheel
        return None
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()
    caches = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return os.path.join(numba.config.CACHE_DIR or caches, "cfrec", f"kernels-{digest[:12]}")


_CACHE = _cache_folder()


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function that Python calls, and cache the result where a folder is writable."""
    compiled = numba.njit(nogil=True, **OPTIONS)(function)
    if _CACHE:
        usual, numba.config.CACHE_DIR = numba.config.CACHE_DIR, _CACHE
        with contextlib.suppress(RuntimeError):
            compiled.enable_caching()
        numba.config.CACHE_DIR = usual
    return compiled


def helper(function: Callable[..., Any]) -> Any:
    """Compile a function into the kernels that call it."""
    return numba.njit(forceinline=True, **OPTIONS)(function)


@intrinsic
def popcount(_context: Any, word: Any) -> Any:
    """The number of set bits in an integer."""
    return word(word), lambda _target, builder, _signature, values: builder.ctpop(values[0])
