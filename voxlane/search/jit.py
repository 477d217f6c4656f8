"""How the search's inner functions are compiled. Importing this module imports Numba, which takes a while.

Compiled code allocates nothing: Python hands it every array. So it needs no reference counting (`_nrt`), which would
otherwise cost two atomic operations for each array in each call.
"""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

# Numba's type stubs leave out some options.
_njit: Any = numba.njit
_jitable: Any = register_jitable

# Numba renews its cache only when a function's own file changes, but these files are inlined into one another.
_SOURCES = ("alignment.py", "graph.py", "jit.py", "kernel.py", "paths.py", "trie.py")
_CHECKSUM = zlib.crc32(b"".join(Path(__file__).with_name(name).read_bytes() for name in _SOURCES))


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. The code is cached on disk and runs without the GIL."""
    function.__qualname__ += f"_{_CHECKSUM:08x}"  # which names the cache file
    return cast(Function, _njit(cache=True, nogil=True, _nrt=False)(function))


def step(function: Function) -> Function:
    """Compile a function that only compiled code calls. It is inlined, so small steps cost nothing."""
    return cast(Function, _jitable(_nrt=False, forceinline=True)(function))
