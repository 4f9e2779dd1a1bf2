"""How this package compiles a numba kernel."""

from collections.abc import Callable
from typing import Any

import numba


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compiled on first use and cached on disk. Free of the GIL, so that threads can tag side by side."""
    # Not all of fastmath: infinities must stay exact.
    options: dict[str, Any] = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract"}}
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # a read-only install with a read-only home has nowhere to cache
        return numba.njit(**options)(function)
