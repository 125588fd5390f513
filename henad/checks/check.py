"""Checks that a model keeps the promises on which a study's results rest. They do not test its rule."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from henad.checks.checks import CHECKS
from henad.checks.trial import Failed, Skipped, Trial
from henad.errors import HenadError, unknown
from henad.model.base import DEVICES, Model, schema_of
from henad.model.schema import Backend

Models = type[Model] | Mapping[str, type[Model]]


@dataclass(frozen=True)
class Verdict:
    model: str
    check: str
    outcome: Literal["passed", "failed", "skipped", "exempt"]
    reason: str = ""

    def __str__(self) -> str:
        return f"{self.model}: {self.check} {self.outcome}" + (f": {self.reason}" if self.reason else "")


class CheckFailed(AssertionError):
    def __init__(self, failures: list[Verdict]) -> None:
        super().__init__("\n".join(map(str, failures)))
        self.failures = failures


def check(
    models: Models,
    *,
    ticks: int = 20,
    threads: tuple[int, ...] = (1, 7),
    params: Mapping[str, Any] | None = None,
    exempt: Mapping[str, str] | None = None,
    device: Backend = "cpu",
) -> list[Verdict]:
    """Run every check on a model or a set of models.

    Args:
        ticks: The length of each trial run.
        threads: The thread counts that must agree.
        params: Values to use in place of the defaults.
        exempt: The reason to leave a check out, by its name. A model can declare the same as `check_exemptions`.
        device: "gpu" also holds a compiled rule on a GPU to its runs on the CPU.

    Raises:
        CheckFailed: If any check fails. It is an `AssertionError`, so a test needs only this call.
    """
    found = list(verdicts(models, ticks, threads, params or {}, exempt or {}, device))
    if failures := [verdict for verdict in found if verdict.outcome == "failed"]:
        raise CheckFailed(failures)
    return found


def verdicts(
    models: Models,
    ticks: int,
    threads: tuple[int, ...],
    params: Mapping[str, Any],
    exempt: Mapping[str, str],
    device: Backend,
) -> Iterator[Verdict]:
    if ticks < 1 or min(threads, default=0) < 1:
        raise HenadError("the checks need at least one tick and one thread")
    if device not in DEVICES:
        raise unknown("device", device, DEVICES)
    for model in models.values() if isinstance(models, Mapping) else [models]:
        exemptions = {**model.check_exemptions, **exempt}
        for name, reason in exemptions.items():
            if name not in CHECKS:
                raise unknown("check", name, CHECKS)
            if not reason.strip():
                raise HenadError(f"the exemption from {name} needs a reason")
        yield from _verdicts_of(model, ticks, threads, params, exemptions, device)


def _verdicts_of(
    model: type[Model],
    ticks: int,
    threads: tuple[int, ...],
    params: Mapping[str, Any],
    exemptions: dict[str, str],
    device: Backend,
) -> Iterator[Verdict]:
    try:
        id = schema_of(model).id
    except HenadError as error:
        yield Verdict(model.__name__, "Declarations", "failed", str(error))
        return
    yield Verdict(id, "Declarations", "passed")
    trial, blocked = Trial(model, ticks, threads, params), _missing_adapter() if model._backend_ == "gpu" else None
    if blocked and os.environ.get("HENAD_REQUIRE_GPU") == "1":
        yield Verdict(id, "BaselineBuild", "failed", blocked)
        return
    for name, (run, backends, needs_runs, needs_gpu) in CHECKS.items():
        if model._backend_ not in backends or (needs_gpu and device != "gpu"):
            continue
        if name in exemptions:
            yield Verdict(id, name, "exempt", exemptions[name])
        elif blocked and needs_runs:
            yield Verdict(id, name, "skipped", blocked)
        else:
            try:
                run(trial)
            except Skipped as skip:
                yield Verdict(id, name, "skipped", str(skip))
            except (Failed, HenadError) as error:
                yield Verdict(id, name, "failed", str(error))
                if name == "BaselineBuild":
                    blocked = "the model does not run"
            else:
                yield Verdict(id, name, "passed")


def _missing_adapter() -> str | None:
    from henad.engine.gpu.adapters import find_adapter

    try:
        find_adapter()
    except HenadError as error:
        return str(error)
    return None
