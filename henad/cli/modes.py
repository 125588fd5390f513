"""Picks what `henad-cli` does, from its flags. Each mode imports only what it needs."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING

from henad.cli.exit import OK
from henad.cli.flags import Flags, Host
from henad.cli.messages import show_ir
from henad.errors import HenadError
from henad.model.base import schema_of
from henad.tuning import collector_paused

if TYPE_CHECKING:
    from henad.loading.sets import ModelSet


def run_mode(flags: Flags, host: Host) -> int:
    if flags.show_ir:
        show_ir()
    if flags.merge:
        from henad.cli.merging import run_merge

        return run_merge(flags, _offered(host))

    with collector_paused():
        from henad.cli.flag_spec import spec_of

    if flags.info or flags.list or flags.params:
        from henad.cli import describe

    is_study = flags.out or flags.spec or flags.dry_run
    if flags.info:
        describe.print_info(flags)
    if flags.list:
        describe.print_models(_models(host, flags.models), flags)
        return OK
    if flags.model is None and not flags.spec:
        if is_study:
            raise HenadError("name a model (--list shows them), or give --spec")
        return OK

    spec, source = spec_of(flags)
    model = _models(host, spec.models).named(spec.model)
    if flags.params:
        describe.print_params(schema_of(model), flags.json)
        return OK
    for id, value in flags.set:  # the spec has only the last value of each
        schema_of(model).parse(id, value)
    if is_study:
        from henad.cli.study import run_study_mode

        return run_study_mode(flags, host, spec, source, model)

    from henad.cli.single import run_single

    return run_single(flags, spec, model)


def _models(host: Host, files: Iterable[str | os.PathLike[str]]) -> ModelSet:
    from henad.explore.models import available_models

    return available_models(files, _offered(host))


def _offered(host: Host) -> ModelSet | None:
    from henad.loading.sets import ModelSet

    return host.models if host.models is None or isinstance(host.models, ModelSet) else ModelSet(host.models)
