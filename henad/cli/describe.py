"""`--list`, `--params` and `--info`."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING

import click

from henad.cli.flags import Flags
from henad.cli.output import emit, say
from henad.engine.executor import Resources
from henad.errors import HenadError
from henad.explore.records import described, runtime
from henad.loading.sets import ModelSet
from henad.model.base import schema_of
from henad.model.params import Choice, Number, Param
from henad.model.schema import Schema

if TYPE_CHECKING:
    from henad.engine.gpu.adapters import Adapter


def _adapter(flags: Flags) -> Adapter | None:
    from henad.engine.gpu.adapters import find_adapter

    try:
        return find_adapter(flags.gpu_adapter, flags.require_gpu)
    except HenadError as error:
        if flags.require_gpu:
            raise
        say(f"note: no GPU available ({error}); GPU models disabled")
        return None


def print_models(models: ModelSet, flags: Flags) -> None:
    schemas = [schema_of(model) for model in models.values()]
    has_gpu = any(schema.backend == "gpu" for schema in schemas) and _adapter(flags) is not None
    click.echo("available models:")
    for schema in schemas:
        if has_gpu or schema.backend == "cpu":
            click.echo(f"  {schema.id:18} {schema.name}")


def print_params(schema: Schema, as_json: bool) -> None:
    if as_json:
        emit("params", **described(schema))
        return
    click.echo(f"parameters for {schema.id} ({schema.name}):")
    for index, param in enumerate(schema.params):
        click.echo(f"  index={index} id={param.id} kind={param.kind} {_details(param)}")


def _details(param: Param) -> str:
    if isinstance(param, Choice):
        values = f"default={int(param.default)} options={'|'.join(param.options)}"
    else:
        values = f"default={param.text(param.default)}"
    if isinstance(param, Number):
        values += f" min={param.bound_text(param.min)} max={param.bound_text(param.max)}"
    shown = " format=percent" if param.percent else ""
    label = json.dumps(param.label, ensure_ascii=False)
    return f"{values} apply={'live' if param.live else 'reload'}{shown} label={label}"


def print_info(flags: Flags) -> None:
    host, adapter = runtime(Resources(flags.threads or 0), {}), _adapter(flags)
    if flags.json:
        counts = {"logical_cpus": host.logical_cpus, "worker_threads": host.worker_threads}
        name, backend, type = (adapter.name, adapter.backend, adapter.type) if adapter else (None,) * 3
        emit("runtime", os=host.os, arch=host.arch, **counts, adapter=name, adapter_backend=backend, adapter_type=type)
        return
    lines = [
        "runtime info:",
        "  host:",
        f"    platform:        {host.os} ({host.arch})",
        f"    logical cpus:    {host.logical_cpus}",
        f"    worker threads:  {host.worker_threads}",
    ]
    click.echo(
        "\n".join(
            [*lines, *(_adapter_lines(adapter) if adapter else ["  gpu:               none (GPU models disabled)"])]
        )
    )


def _adapter_lines(adapter: Adapter) -> list[str]:
    limits = adapter.limits
    binding = limits["max_storage_buffer_binding_size"]
    return [
        "  gpu:",
        f"    adapter:         {adapter.name}",
        f"    type:            {adapter.type}",
        f"    backend:         {adapter.backend}",
        *([f"    driver:          {adapter.driver}"] if adapter.driver else []),
        f"    max storage binding: {binding} bytes ({binding // 4} u32 cells)",
        f"    max buffer size:     {limits['max_buffer_size']} bytes",
        f"    max 2d texture:      {limits['max_texture_dimension_2d']}",
        f"    storage buffers:     {limits['max_storage_buffers_per_shader_stage']} per shader stage",
    ]
