"""What can be called over the bridge."""

import sys
from dataclasses import dataclass
from typing import Any

import numpy as np

from henad.compiler.library import package_of

# These touch files or numpy's settings, which a trial must not, and a rule must not do unseen.
_SIDE_EFFECTS = (
    *("save", "load", "genfromtxt", "fromfile", "fromregex", "memmap", "open_memmap", "tofile", "dump"),
    *("seterr", "set_printoptions", "setbufsize", "setflags", "info", "show_", "test"),
)


@dataclass(frozen=True)
class Member:
    """Gives an attribute of an array or of one of numpy's numbers, or calls its method."""

    name: str
    is_method: bool = True

    @property
    def __name__(self) -> str:
        return self.name

    def __call__(self, owner: Any, /, *arguments: Any, **keywords: Any) -> Any:
        member = getattr(owner, self.name)
        return member(*arguments, **keywords) if self.is_method else member


def member_of(cls: Any, name: str) -> Member | None:
    if issubclass(cls, np.ndarray | np.generic) and hasattr(cls, name) and not name.startswith("_"):
        return Member(name, callable(getattr(cls, name)))
    return None


def is_bridged(callee: Any) -> bool:
    is_numeric = package_of(callee) in ("numpy", "math", "cmath") or isinstance(callee, Member | np.ufunc)
    is_numeric |= isinstance(getattr(callee, "__self__", None), np.ufunc)
    is_scipys = isinstance(callee, np.ufunc) and path_of(callee) is None
    return is_numeric and not is_scipys and not getattr(callee, "__name__", "").startswith(_SIDE_EFFECTS)


def path_of(callee: Any) -> str | None:
    """Its public name, with its module's."""
    name = getattr(callee, "__name__", "")
    modules = ("numpy", "numpy.linalg", "numpy.fft", "math", "cmath")
    return next((f"{each}.{name}" for each in modules if getattr(sys.modules.get(each), name, None) is callee), None)
