"""What passes between the engine and the driver process."""

from dataclasses import dataclass
from typing import NamedTuple


@dataclass(frozen=True)
class Adapter:
    """A card, or a software stand-in for one. `uuid` is looked up only to make or check a choice."""

    index: int
    name: str
    type: str
    backend: str
    driver: str
    limits: dict[str, int]
    uuid: str | None = None
    missing_features: tuple[str, ...] = ()
    has_doubles: bool = True
    has_wide_atomics: bool = True

    @property
    def is_software(self) -> bool:
        return self.type == "Cpu"


class Binding(NamedTuple):
    """A buffer. On the second of a batch's two sides, the buffer `swaps_with` takes its place.

    One that is the `alias_of` another is that buffer again.
    """

    name: str
    bytes: int
    writable: bool
    swaps_with: str | None = None
    is_uniform: bool = False
    alias_of: str | None = None

    @property
    def kind(self) -> str:
        return "uniform" if self.is_uniform else "storage" if self.writable else "read-only-storage"


# Commands are plain tuples, which pickle several times as fast as named ones. After the first item:
WRITE = 0  # the buffer's name, an offset, the bytes, and a bank unless it is for all
CLEAR = 1  # the buffer's name
DISPATCH = 2  # the entry point, the side, the `Call` of prelude.wgsl, the workgroups in x, y and z
SUBMIT = 3  # nothing
Command = tuple
Span = tuple[int, int]  # of a buffer: an offset and a number of bytes
CALL_FORMAT = "<QIIII8x"


class Piece(NamedTuple):
    """Comes before that many raw bytes of a reply which has `total`. Pickling them would take five times as long."""

    length: int
    total: int


class GpuError(Exception):
    """The device rejected a shader or a command, and can go on."""


class OutOfMemory(GpuError):
    """The device could not allocate a buffer."""
