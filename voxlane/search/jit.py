"""How the search's inner functions are compiled. Importing this module imports Numba, which takes a while.

Compiled code allocates nothing: Python hands it every array. So it needs no reference counting (`_nrt`), which would
otherwise cost two atomic operations for each array in each call.
"""

import logging
import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

# Numba's type stubs leave out some options.
_njit: Any = numba.njit
_jitable: Any = register_jitable
_FunctionCache: Any = FunctionCache

# Numba renews its cache only when a function's own file changes, but these files are inlined into one another.
_SOURCES = ("alignment.py", "graph.py", "jit.py", "kernel.py", "paths.py", "trie.py")
_CHECKSUM = zlib.crc32(b"".join(Path(__file__).with_name(name).read_bytes() for name in _SOURCES))


class _Cache(_FunctionCache):  # type: ignore[misc]
    def load_overload(self, signature: Any, context: Any) -> Any:
        """Numba's own first loads all that a compilation could need, SciPy included: a third of a warm start."""
        if (compiled := self._load_overload(signature, context)) is None:
            _announce()
        return compiled


@cache
def _announce() -> None:
    logging.getLogger(__name__).warning("Compiling the search. This takes about 15 s, once after installing.")


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. The code is cached on disk and runs without the GIL."""
    function.__qualname__ += f"_{_CHECKSUM:08x}"  # which names the cache file
    compiled = _njit(nogil=True, _nrt=False)(function)
    compiled._cache = _Cache(function)  # which is all that cache=True does
    return cast(Function, compiled)


def step(function: Function) -> Function:
    """Compile a function that only compiled code calls. It is inlined, so small steps cost nothing."""
    return cast(Function, _jitable(_nrt=False, forceinline=True)(function))
