"""What every kind of model declares."""

from __future__ import annotations

import copy
import difflib
import inspect
import itertools
import numbers
import re
from collections.abc import Callable
from dataclasses import dataclass
from types import FunctionType
from typing import Any, ClassVar, Literal, TypeVar, overload

from henad.compiler.marks import interpreted, top_level
from henad.errors import HenadError, ModelError, unknown
from henad.model.authors import own_annotations
from henad.model.mistakes import Mistakes, raise_postponed
from henad.model.names import check_names, require_authors_name
from henad.model.params import Param, value_text
from henad.model.schema import ActionSchema, Backend, Schema, StatSchema
from henad.model.source_files import SourceFiles, source_files_of
from henad.model.stats import Color, Incidence, Stat, Stratified
from henad.model.table_schema import DeclaredTable, TableSchema

Function = TypeVar("Function", bound=Callable[..., Any])
Streams = Literal["keyed", "henad-0.3"]
KEYED: Streams = "keyed"
HENAD_0_3: Streams = "henad-0.3"
DEVICES: tuple[Backend, ...] = ("cpu", "gpu")

DEFAULT_COLORS: tuple[Color, ...] = (
    (0, 114, 178, 255),
    (213, 94, 0, 255),
    (0, 158, 115, 255),
    (230, 159, 0, 255),
    (204, 121, 167, 255),
    (86, 180, 233, 255),
    (110, 110, 110, 255),
    (240, 228, 66, 255),
)


@dataclass(frozen=True)
class Build:
    """How to build a model's kernel. Only `streams` changes results.

    Attributes:
        jit: False runs the plain rule in Python, for a debugger.
        strategies: False compiles the rule as it is written, without the rewrites that speed it up.
        is_profiled: Whether its machine code can tell its lines.
        device: Where its compiled rule runs. A model that is written in WGSL runs on a GPU either way.
        tables: The logs and the tables of agents whose rows it keeps.
    """

    streams: Streams = KEYED
    jit: bool = True
    strategies: bool = True
    is_profiled: bool = False
    device: Backend = "cpu"
    tables: tuple[TableSchema, ...] = ()

    @property
    def has_cpu_strategies(self) -> bool:
        return self.jit and self.strategies and self.device == "cpu"


@top_level
def python(helper: Function) -> Function:
    """Run this function or method in the interpreter when a compiled rule calls it, so that it can use any library.

    Its result needs an annotation, such as `-> float` or `-> list[int]`.
    """
    if not (inspect.isfunction(helper) or hasattr(helper, "cache_info")):
        raise ModelError("@henad.python belongs on the line just above a `def` of your own")
    return interpreted(helper)


@overload
def action(label: str = "") -> Callable[[Function], Function]: ...
@overload
def action(label: Function) -> Function: ...
def action(label: str | Callable[..., Any] = "") -> Any:
    """Mark a method as an action, which a study can fire between two ticks: `@action` or `@action("Label")`."""

    def mark(method: Any) -> Any:
        given = label if isinstance(label, str) else ""
        method.action_label = given or method.__name__.replace("_", " ").capitalize()
        return method

    return mark if isinstance(label, str) else mark(label)


class Model:
    """The base of every kind of model. A model is a class that is never instantiated by the engine.

    Parameters and actions count in the order they are declared, those of base classes first. What only the engine
    uses is named `_like_this_`, so that it takes no name from an author.
    """

    id: ClassVar[str]
    """Names the model on the command line: lower case, digits and underscores."""
    name: ClassVar[str]
    """The name that people read. By default it is made from the class's."""
    stats: ClassVar[dict[str, Any]] = {}
    """What is reported at each sample, by label."""
    size_params: ClassVar[tuple[str, ...]] = ()
    """The parameters that set a run's memory. A lane keeps its kernel while they stay the same."""
    check_exemptions: ClassVar[dict[str, str]] = {}
    """The checks that `henad check` leaves out, each with the reason."""

    _backend_: ClassVar[Backend] = "cpu"
    _cpu_twin_: ClassVar[str | None] = None
    _stream_schemes_: ClassVar[tuple[Streams, ...]] = (KEYED,)
    # Whether its kernel is Python code, whose runs need processes to use more than one core.
    _holds_gil_: ClassVar[bool] = False
    _takes_logs_: ClassVar[bool] = False
    _agent_tables_: ClassVar[tuple[TableSchema, ...]] = ()
    _schema_: ClassVar[Schema]
    _snapshot_: ClassVar[SourceFiles | None]
    _digest_: ClassVar[str | None]
    _reach_: ClassVar[Any]

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        noted = Mistakes()
        for name, value in list(vars(cls).items()):
            if isinstance(value, Param) or inspect.isfunction(value):
                with noted.at(cls, name):
                    require_authors_name(cls, name)
                    _require_free(name, value)
            if isinstance(value, Param) and value.id != name:  # as in `width = height = Int(50)`
                setattr(cls, name, _renamed(value, name))
            inherited = getattr(super(cls, cls), name, None)
            if isinstance(inherited, Param) and isinstance(value, numbers.Real | str):
                with noted.at(cls, name):
                    inherited = _with_default(inherited, value)
                setattr(cls, name, inherited)
        if any(name in vars(cls) and isinstance(vars(cls)[name], Param | FunctionType) for name in settings_of(Model)):
            noted.raise_any()  # the other checks read these
        noted.raise_or_postpone()
        if not is_built_in(cls):
            cls._stream_schemes_ = vars(cls).get("_stream_schemes_", (KEYED,))
            # Taken now: later the files may no longer be the ones that were run.
            cls._snapshot_ = source_files_of(cls.__module__)

    @classmethod
    def _validate_(cls) -> None:
        """Each kind of model checks its own declarations here, and raises `ModelError`."""

    @classmethod
    def _members_(cls) -> dict[str, Any]:
        return {name: value for base in reversed(cls.__mro__) for name, value in vars(base).items()}

    schema: Any = classmethod(lambda cls: schema_of(cls))
    """Called on the class, it gives the parameters, stats and actions. A model may use the name for something else."""


def is_built_in(model: type[Model]) -> bool:
    return model.__module__.startswith("henad.")


def members_of(model: type[Model]) -> dict[str, Any]:
    """The class's attributes in the order declared. One that is overridden keeps its first place."""
    return model._members_()


def declared_stats(model: type[Model]) -> dict[str, Stat]:
    """What a kernel measures: `stats`, with each bare source taken as a scalar, and an incidence as its total."""
    stats = {label: stat.total if isinstance(stat, Incidence) else stat for label, stat in model.stats.items()}
    return {label: stat if isinstance(stat, Stat) else Stat("scalar", stat) for label, stat in stats.items()}


def declared_actions(model: type[Model]) -> list[Any]:
    return [member for member in members_of(model).values() if hasattr(member, "action_label")]


def declared_logs(model: type[Model]) -> dict[str, DeclaredTable]:
    return {name: member for name, member in members_of(model).items() if isinstance(member, DeclaredTable)}


def schema_of(model: type[Model]) -> Schema:
    if "_schema_" not in vars(model):
        model._schema_ = _declare(model)
    return model._schema_


def settings_of(model: type) -> set[str]:
    """The attributes that tell the engine about a model."""
    ours = [base for base in model.__mro__ if base.__module__.startswith("henad.model.")]
    return {name for base in ours for name in (*vars(base), *own_annotations(base)) if name[0] != "_"} - {"schema"}


def _require_free(name: str, value: Any) -> None:
    if name in (*settings_of(Model), "tick") or (isinstance(value, Param) and name in ("init", "step")):
        what = "parameter" if isinstance(value, Param) else "method"
        raise ModelError(f"every model has an attribute '{name}', so this {what} needs another name")


def _renamed(param: Param, name: str) -> Param:
    renamed = copy.copy(param)
    renamed.label = ""
    renamed.__set_name__(None, name)
    return renamed


def _with_default(param: Param, value: Any) -> Param:
    changed = copy.copy(param)
    try:
        changed.default = param.parse(value_text(value))
    except HenadError as error:
        raise ModelError(f"the default of '{param.id}': {error}") from None
    return changed


def _fixed(param: Param) -> Param:
    """A parameter that sizes arrays cannot be edited in a running model."""
    fixed = copy.copy(param)
    fixed.live = False
    return fixed


def required_method(model: type[Model], name: str) -> Any:
    members = members_of(model)
    if inspect.isfunction(members.get(name)):
        return members[name]
    methods = [other for other, member in members.items() if inspect.isfunction(member) and not other.startswith("__")]
    nearest = difflib.get_close_matches(name, methods, n=1, cutoff=0.5)
    raise ModelError(f"it needs a method '{name}'" + (f" (is '{nearest[0]}' meant to be it?)" if nearest else ""))


def _declare(model: type[Model]) -> Schema:
    raise_postponed()
    id, noted = getattr(model, "id", None), Mistakes()
    if not isinstance(id, str) or not re.fullmatch(r"[a-z][a-z0-9_]*", id):
        noted.note(
            f'{model.__name__} needs an id in lower case, such as id = "forest_fire"; it has {id!r}', model, "id"
        )
    if not isinstance(model.stats, dict) or not all(isinstance(label, str) for label in model.stats):
        noted.note('stats must be a dict by label, such as stats = {"Burning": henad.count(FIRE)}', model, "stats")
        noted.raise_any()
    with noted.at(model):
        model._validate_()
    if model._backend_ != "cpu":  # its members are made from its declarations
        noted.raise_any()
    for name in declared_logs(model):
        with noted.at(model, name):
            _check_log(model, name)
    schema = _new_schema(model, str(id))
    check_names(model, schema, noted)
    noted.raise_any()
    return schema


def _check_log(model: type[Model], name: str) -> None:
    if not model._takes_logs_:
        raise ModelError(f"'{name}' is a log, which a grid rule cannot add to; an AgentModel with a grid of cells can")
    require_authors_name(model, name)
    if name in (*settings_of(model), "tick", "init", "step"):
        raise ModelError(f"every model has an attribute '{name}', so this log needs another name")


def _new_schema(model: type[Model], id: str) -> Schema:
    members = members_of(model)
    stats = zip(declared_stats(model).items(), itertools.cycle(DEFAULT_COLORS))
    logs = (TableSchema("logs", name, log._schemas_()) for name, log in declared_logs(model).items())
    return Schema(
        id=id,
        name=getattr(model, "name", re.sub(r"(?<=[a-z0-9])(?=[A-Z])", " ", model.__name__)),
        backend=model._backend_,
        params=tuple(
            _fixed(value) if name in model.size_params else value
            for name, value in members.items()
            if isinstance(value, Param)
        ),
        stats=tuple(
            StatSchema(
                label,
                stat.color or color,
                tuple(stat.columns(label)),
                tuple((each.name, each.labels) for each in stat.by) if isinstance(stat, Stratified) else (),
                isinstance(model.stats[label], Incidence),
            )
            for (label, stat), color in stats
        ),
        actions=tuple(
            ActionSchema(name, value.action_label) for name, value in members.items() if hasattr(value, "action_label")
        ),
        tables=(*logs, *model._agent_tables_),
    )


def device_of(model: type[Model], wanted: Backend | None) -> Backend:
    """Where the model runs. None leaves a rule on the CPU."""
    if wanted == "cpu" and model._backend_ == "gpu":
        twin = f"; its CPU twin is '{model._cpu_twin_}'" if model._cpu_twin_ else ""
        raise HenadError(f"model '{model.id}' runs only on a GPU{twin}")
    return wanted or model._backend_


def checked_build(model: type[Model], build: Build) -> Build:
    if build.streams not in (KEYED, HENAD_0_3):
        raise unknown("stream scheme", build.streams, (KEYED, HENAD_0_3))
    if build.streams not in model._stream_schemes_:
        twin = f"; its CPU twin '{model._cpu_twin_}' does" if model._cpu_twin_ else ""
        raise HenadError(f"model '{model.id}' does not run under {build.streams} streams{twin}")
    if build.device not in DEVICES:
        raise unknown("device", build.device, DEVICES)
    if build.device == "gpu" and model._backend_ != "gpu":
        if model._holds_gil_:
            raise HenadError(f"model '{model.id}' is plain Python, and only a compiled rule can run on a GPU")
        if not build.jit:
            raise HenadError("a GPU runs only compiled code, so without jit the device has to be the CPU")
        if build.streams != KEYED:
            raise HenadError(f"a GPU runs only under {KEYED} streams, since {build.streams} draws in one order")
    return build
