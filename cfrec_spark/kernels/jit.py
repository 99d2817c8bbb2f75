"""How kernels are compiled and cached."""

import contextlib
import hashlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils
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


@intrinsic
def prefetch(_context: Any, array: Any, index: Any) -> Any:
    """Ask the CPU to start loading array[index]. An index past the end is harmless."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, values[0]).data
        address = builder.bitcast(builder.gep(data, [values[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [address.type, *[cgutils.int32_t] * 3])
        instruction = builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind)
        builder.call(instruction, [address, *map(cgutils.int32_t, (0, 3, 1))])  # read, keep, data
        return context.get_dummy_value()

    return numba.void(array, numba.int64), generate
