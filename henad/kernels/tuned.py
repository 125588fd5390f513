"""The base of a kernel that is written by hand, for numba."""

from typing import Any

from numba import types

from henad.jit.ahead import compile_ahead
from henad.jit.routine import address_of, compiled_routine
from henad.kernels.kernel import Kernel

# Each routine's arguments after the state, and whether it returns a value.
_SIGNATURES = {
    "init": ((types.uint64, types.int64), False),
    "act": ((types.int64,) * 3, True),
    "sample": ((types.int64,), True),
    "step": ((types.int64,) * 2, True),
    "work": ((types.int64,) * 4, False),
}


class TunedKernel(Kernel):
    """Its `state` is a `Record`, with `values` and `stats`."""

    @property
    def values(self) -> Any:  # type: ignore[override]
        return self.state.values

    @property
    def stats(self) -> Any:  # type: ignore[override]
        return self.state.stats

    def address_of(self, routine: str) -> int:
        entries = {
            name: compiled_routine(getattr(self.routines, name), self.state._numba_type_, *signature)
            for name, signature in _SIGNATURES.items()
        }
        if routine == "init":  # which is asked for first
            compile_ahead([entries["step"], entries["work"]])
        return address_of(entries[routine])
