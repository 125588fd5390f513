"""The types that a spec's tables are made of."""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta

Whole = Annotated[int, Meta(ge=0)]
Positive = Annotated[int, Meta(ge=1)]
Share = Annotated[float, Meta(ge=0, le=1)]
Scale = Annotated[float, Meta(gt=0, le=1.7e308)]
Aggregate = Literal["median", "mean"]


class Table(msgspec.Struct, forbid_unknown_fields=True, kw_only=True):
    """A TOML table. None stands for a key that is left out."""
