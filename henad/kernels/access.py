"""What a rule may change in each part of a tick. Each is compiled apart, so a breach is refused with its line."""

from dataclasses import dataclass

from henad.compiler.library.primitives import current_mode, refuse
from henad.compiler.marks import expanded


@dataclass(frozen=True, eq=False)
class Access:
    """The compiler's mode for one part of a tick.

    Attributes:
        limit: Why nothing that is shared can change. Empty where all can.
        frozen_because: Why a container that was there before cannot change.
        snapshot_of: In a parallel pass, the table whose other rows are read as they were before it.
    """

    limit: str = ""
    frozen_because: str = ""
    snapshot_of: str = ""


_ONLY_READS = "a stat or a colour must leave the run as it is"
SEQUENTIAL = Access()
READING = Access(_ONLY_READS, f"{_ONLY_READS}, and no rule can change a constant")


def parallel_access(table: str, noun: str) -> Access:
    limit = f"a parallel method can change only its own {noun}; do the rest in the model's step"
    return Access(limit, f"a parallel method can change only a container that its own {noun} alone holds", table)


@expanded
def require_sequential(what: str) -> None:
    if current_mode().limit:
        refuse(f"{what} here: {current_mode().limit}")
