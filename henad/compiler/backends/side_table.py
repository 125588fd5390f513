"""What the numbers in generated code stand for. Lines, messages and data stay out of the code itself."""

from collections.abc import Iterable
from typing import Any

from henad.compiler import ir
from henad.compiler.runtime import layout as at
from henad.compiler.types import storage

ENTRY, CONSTANTS = "entry", "constants"  # the symbols of a routine


class SideTable:
    """`constants` has each one's offset in a block of `constant_bytes`."""

    def __init__(self, functions: Iterable[ir.Function]) -> None:
        self.errors: dict[ir.ErrorSite, int] = {}
        self.places: dict[tuple[str, int], int] = {}
        self.constants: dict[ir.Constant, int] = {}
        self.constant_bytes = 8
        numbers: dict[Any, int] = {}
        for statement in (each for function in functions for each in ir.walk(function.body)):
            is_status = type(statement) is ir.Op and statement.name == "status"
            if is_status and isinstance(site := statement.detail[0], ir.ErrorSite):  # type: ignore[union-attr]
                key = (site.error, repr(site.arguments), site.box)
                self.errors[site] = numbers.setdefault(key, at.FIRST_ERROR + len(numbers))

    def place_bits(self, place: ir.Place | None) -> int:
        return self.places.setdefault(place[:2], len(self.places) + 1) << at.ERROR_BITS if place else 0

    def status(self, error: Any, place: ir.Place | None) -> int:
        """`error` is a site, or one of the runtime's numbers."""
        return int(self.errors.get(error, error) | self.place_bits(place))

    def errors_that_are(self, wanted: Any) -> list[int]:
        """`wanted` is an error's number, classes of exception, or `Limit`."""
        if isinstance(wanted, int):
            return [wanted]
        errors: dict[int, type] = {
            number: ir.Limit if ir.is_limit(site.arguments) else site.error for site, number in self.errors.items()
        }
        errors |= {at.TOO_DEEP: RecursionError, at.OUT_OF_MEMORY: MemoryError}
        return [number for number, error in errors.items() if issubclass(error, wanted)]

    def constant_offset(self, data: ir.Data) -> int:
        stored = storage(data.constant.type.layout)
        if data.constant not in self.constants:
            self.constants[data.constant] = self.constant_bytes
            self.constant_bytes += -(-stored.size // 8) * 8
        return self.constants[data.constant] + stored.offsets[data.part]

    def site_of(self, status: int) -> ir.ErrorSite | None:
        """None for one of the runtime's errors."""
        return next((site for site, number in self.errors.items() if number == status % (1 << at.ERROR_BITS)), None)

    def place_of(self, status: int) -> ir.Place | None:
        number = status >> at.ERROR_BITS
        return ir.Place(*list(self.places)[number - 1]) if number else None
