"""How the search's inner functions are compiled. Importing this module imports Numba, which takes a while.

Compiled code allocates nothing: Python hands it every array. So it needs no reference counting (`_nrt`), which would
otherwise cost two atomic operations for each array in each call.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

# Numba's type stubs leave out some options.
_njit: Any = numba.njit
_jitable: Any = register_jitable


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. The code is cached on disk and runs without the GIL."""
    return cast(Function, _njit(cache=True, nogil=True, _nrt=False)(function))


def step(function: Function) -> Function:
    """Compile a function that only compiled code calls. It is inlined, so small steps cost nothing."""
    return cast(Function, _jitable(_nrt=False, forceinline=True)(function))
