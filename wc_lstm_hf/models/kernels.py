"""How this package compiles a numba kernel."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba
from numba.core.caching import FunctionCache


class _ForgivingCache(FunctionCache):
    """numba's own stops the program at a file that a crash left empty, and at a full disk."""

    def load_overload(self, *arguments: Any) -> Any:
        try:
            return super().load_overload(*arguments)
        except Exception:  # unpickling damaged bytes can raise anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, *arguments: Any) -> None:
        with suppress(Exception):  # it reads the index too, which is still damaged if it could not be replaced
            super().save_overload(*arguments)


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compiled on first use and cached on disk. Free of the GIL, so that threads can tag side by side."""
    # Not all of fastmath: infinities must stay exact.
    compiled: Any = numba.njit(nogil=True, error_model="numpy", fastmath={"reassoc", "contract"})(function)
    with suppress(RuntimeError):  # a read-only install with a read-only home has nowhere to cache
        compiled._cache = _ForgivingCache(function)  # what cache=True does, which takes no class
    return compiled
