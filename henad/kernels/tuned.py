"""The base of a kernel that is written by hand, for numba."""

from typing import Any

from numpy import int64, uint64

from henad.jit.machine_code import Request, address_of
from henad.kernels.kernel import Kernel, Routines

# Each routine's arguments after the state.
_INTEGERS = {
    "init": (uint64, int64),
    "step": (int64,) * 2,
    "work": (int64,) * 4,
    "act": (int64,) * 3,
    "sample": (int64,),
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
        entries = tuple((function, _INTEGERS[name]) for name, function in self.routines._asdict().items())
        return address_of(Request(entries, self.state.layout), Routines._fields.index(routine))

    def take_error(self) -> BaseException | None:
        """A kernel checks no index and no arithmetic, so it has only one way to fail."""
        return MemoryError("out of memory")
