"""Typed parameters. Inside the engine every value is a double, which holds each kind exactly."""

import math
import sys
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Self, TypeVar, overload

from henad.errors import HenadError, unknown
from henad.model.mistakes import refuse_arguments, written_as
from henad.text import f32_text, number_text, parse_double, parse_f32, parse_whole, to_f32

if TYPE_CHECKING:
    import numpy as np  # noqa: F401 (a base class names it in quotes)

Value = TypeVar("Value")
_EXACT_INTEGERS = 2**53
_F32_MAX = 3.4028234663852886e38


class _ReadsAs(Generic[Value]):
    """Tells an editor what a rule finds on `self`, where the kernel puts the parameter's value."""

    if TYPE_CHECKING:

        @overload
        def __get__(self, model: None, owner: type) -> Self: ...
        @overload
        def __get__(self, model: object, owner: type) -> Value: ...
        def __get__(self, model: object, owner: type) -> Self | Value: ...


class Param(ABC):
    """A parameter, declared as an attribute of a model's class.

    Args:
        default: The value that a run has unless it is set or varied.
        label: The name that people read. By default it is made from the attribute's name.
        live: Whether it can be edited in a running `Simulation`. Say False if only the initial state reads it.
        percent: Show the value, a fraction, as a percentage.
    """

    kind: ClassVar[str]
    default: float

    def __init__(self, *, label: str = "", live: bool = True, percent: bool = False) -> None:
        self.id = ""
        self.label = label
        self.live = live
        self.percent = percent

    def __set_name__(self, owner: type | None, name: str) -> None:
        self.id = name
        self.label = self.label or name.replace("_", " ").title()

    @abstractmethod
    def parse(self, text: str) -> float:
        """The value of `text`, as `--set` gives it. Raises `HenadError` if it is not one of this parameter's."""

    @abstractmethod
    def text(self, value: float) -> str:
        """`value` as the tables write it."""

    @abstractmethod
    def typed(self, value: float) -> Any:
        """`value` as Python code and JSON see it."""

    def describe(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "label": self.label,
            "kind": self.kind,
            "apply": "live" if self.live else "reload",
            "format": "percent" if self.percent else "plain",
            "default": self.typed(self.default),
        }


@written_as("5, min=0, max=10", 1)
class Number(Param):
    """A parameter with inclusive bounds."""

    widest: ClassVar[tuple[float, float]]
    whole: ClassVar[bool] = False

    def __init__(
        self,
        default: float,
        *,
        min: float | None = None,
        max: float | None = None,
        step: float | None = None,
        label: str = "",
        live: bool = True,
        percent: bool = False,
    ) -> None:
        super().__init__(label=label, live=live, percent=percent)
        low, high = self.widest
        self.min = self.rounded(low if min is None else min)
        self.max = self.rounded(high if max is None else max)
        self.default = self.rounded(default)
        self.step = step  # a hint for sliders, never enforced
        if not low <= self.min <= self.default <= self.max <= high:
            self._refuse(self._out_of_order())
        if self.whole and not all(value.is_integer() for value in (self.min, self.default, self.max)):
            self._refuse(f"the default, min and max of an {type(self).__name__} must be whole numbers")

    def _out_of_order(self) -> str:
        low, high = self.widest
        for name, value in (("the default", self.default), ("min", self.min), ("max", self.max)):
            if not math.isfinite(value):
                return f"{name} must be a finite number" + "; leave it out for no bound" * (name != "the default")
            if not low <= value <= high:
                return f"{name} is outside all that {type(self).__name__} holds, {self._bounds(low, high)}"
        if self.min > self.max:
            return f"min {self.bound_text(self.min)} is above max {self.bound_text(self.max)}"
        beyond, bound = ("below min", self.min) if self.default < self.min else ("above max", self.max)
        return f"the default {self.bound_text(self.default)} is {beyond} {self.bound_text(bound)}"

    def _bounds(self, low: float, high: float) -> str:
        return f"{self.bound_text(low)}..={self.bound_text(high)}"

    def _refuse(self, message: str) -> None:
        refuse_arguments(message)
        (self.min, self.max), self.default = map(float, self.widest), 1.0

    def rounded(self, value: float) -> float:
        """`value` in this parameter's own precision."""
        return float(value)

    def checked(self, value: float, text: str) -> float:
        if not self.min <= value <= self.max:
            raise HenadError(f"{text} is outside {self._bounds(self.min, self.max)}")
        return value

    def bound_text(self, bound: float) -> str:
        return self.text(bound) if abs(bound) < 1e20 else f"{bound:.3g}"

    def text(self, value: float) -> str:
        return number_text(value)

    def typed(self, value: float) -> Any:
        return int(value) if self.whole else float(self.text(value))

    def describe(self) -> dict[str, Any]:
        step = {} if self.step is None else {"step": float(self.step)}
        return {**super().describe(), "min": self.typed(self.min), "max": self.typed(self.max), **step}


class Float(Number, _ReadsAs[float]):
    """A real number. A rule sees the very double whose text is in `runs.csv`."""

    kind = "f64"
    widest = (-sys.float_info.max, sys.float_info.max)

    def parse(self, text: str) -> float:
        return self.checked(parse_double(text), text)


class Float32(Number, _ReadsAs["np.float32"]):
    """A real number in 32 bits, for a model that must match single-precision arithmetic."""

    kind = "f32"
    widest = (-_F32_MAX, _F32_MAX)

    def rounded(self, value: float) -> float:
        return to_f32(value)

    def parse(self, text: str) -> float:
        return self.checked(parse_f32(text), text)

    def text(self, value: float) -> str:
        return f32_text(value)


class Int(Number, _ReadsAs[int]):
    """A whole number."""

    kind = "i64"
    widest = (1 - _EXACT_INTEGERS, _EXACT_INTEGERS - 1)
    whole = True

    def parse(self, text: str) -> float:
        value = parse_double(text)
        if not text.lstrip("+-").isdigit():
            raise HenadError(f"'{text}' is not a whole number")
        return self.checked(value + 0.0, text)


class UInt32(Number, _ReadsAs[int]):
    """A whole number from 0 to 2**32 - 1."""

    kind = "u32"
    widest = (0, 2**32 - 1)
    whole = True

    def parse(self, text: str) -> float:
        return self.checked(float(parse_whole(text)), text)


class Listed(Param):
    """A parameter whose value is an index into `options`."""

    options: tuple[str, ...]

    def text(self, value: float) -> str:
        return self.options[int(value)]


@written_as("True", False)
class Bool(Listed, _ReadsAs[bool]):
    """A switch."""

    kind = "bool"
    options = ("false", "true")

    def __init__(self, default: bool, *, label: str = "", live: bool = True) -> None:
        super().__init__(label=label, live=live)
        if isinstance(default, str):
            refuse_arguments(f"a Bool's default is True or False, not {default!r}")
        self.default = float(bool(default))

    def parse(self, text: str) -> float:
        if text not in self.options:
            raise HenadError(f"'{text}' is neither true nor false")
        return float(self.options.index(text))

    def typed(self, value: float) -> Any:
        return bool(value)


@written_as('["calm", "wild"], default="wild"', ["option"], misleads_rules=True)
class Choice(Listed, _ReadsAs[str]):
    """One of several named options. The first is the default unless another is named."""

    kind = "choice"

    def __init__(
        self, options: Sequence[str], default: str | None = None, *, label: str = "", live: bool = True
    ) -> None:
        super().__init__(label=label, live=live)
        self.options = tuple(options)
        named = all(isinstance(option, str) and option and option == option.strip() for option in self.options)
        if isinstance(options, str) or not named or not 0 < len(set(self.options)) == len(self.options):
            message = f"a Choice needs a list of distinct names without spaces at their ends, not {options!r}"
            refuse_arguments(message, misleads_rules=True)
            self.options = ("option",)
        elif default is not None and default not in self.options:
            refuse_arguments(str(unknown("default option", default, self.options)))
        self.default = float(self.options.index(default)) if default in self.options else 0.0

    def parse(self, text: str) -> float:
        if text in self.options:
            return float(self.options.index(text))
        try:
            index: float = parse_whole(text)
        except HenadError:
            index = math.inf
        if index >= len(self.options):
            raise unknown("option", text, self.options)
        return float(index)

    def typed(self, value: float) -> Any:
        return self.text(value)

    def describe(self) -> dict[str, Any]:
        return {**super().describe(), "options": list(self.options), "default_index": int(self.default)}


_NUMBERS = {number.kind: number for number in (Float, Float32, Int, UInt32)}


def param_from_description(description: dict[str, Any]) -> Param:
    """The inverse of `Param.describe`."""
    kind, default = description["kind"], description["default"]
    common = {"label": description["label"], "live": description["apply"] == "live"}
    param: Param
    if kind == Bool.kind:
        param = Bool(default, **common)
    elif kind == Choice.kind:
        param = Choice(description["options"], default, **common)
    else:
        bounds: dict[str, Any] = {key: description.get(key) for key in ("min", "max", "step")}
        param = _NUMBERS[kind](default, percent=description["format"] == "percent", **bounds, **common)
    param.__set_name__(None, description["id"])
    return param


def value_text(value: Any) -> str:
    """A value from a spec or from Python, as `--set` would spell it."""
    value = value.item() if hasattr(value, "item") else value  # a numpy scalar
    if isinstance(value, bool):
        return Bool.options[value]
    return (number_text(value) or str(value)) if isinstance(value, float) else str(value)
