"""How this package compiles a numba kernel."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

# Not all of fastmath: infinities must stay exact.
OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"reassoc", "contract"}, "no_cfunc_wrapper": True}


class _ForgivingCache(FunctionCache):
    """numba's own stops the program at a file that a crash left empty, and at a full disk."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)  # numba's own readies the whole compiler too, and SciPy: a third of a second
        try:
            return self._load_overload(signature, context)
        except Exception:  # unpickling damaged bytes can raise anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, *arguments: Any) -> None:
        with suppress(Exception):  # it reads the index too, which is still damaged if it could not be replaced
            super().save_overload(*arguments)


def kernel(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    """Compiled on first use and cached on disk. Free of the GIL, so that threads can tag side by side."""
    compiled: Any = numba.njit(nogil=True, **OPTIONS, **options)(function)
    with suppress(RuntimeError):  # a read-only install with a read-only home has nowhere to cache
        compiled._cache = _ForgivingCache(function)  # what cache=True does, which takes no class
    return compiled


def kernel_part(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    """For a function that only kernels call. It compiles sooner, as it needs no entry from Python."""
    return numba.njit(no_cpython_wrapper=True, **OPTIONS, **options)(function)  # type: ignore[call-overload]


# For code that makes no array. Counting the references to those that it is given can cost more than its work.
lean_kernel, lean_kernel_part = partial(kernel, _nrt=False), partial(kernel_part, _nrt=False)
