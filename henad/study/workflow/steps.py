"""The steps that prepare a version's jobs, and join their results."""

import contextlib
import copy
import dataclasses
import itertools
import json
import logging
import time
from pathlib import Path
from typing import TYPE_CHECKING

from henad.durable import replacing
from henad.errors import HenadError
from henad.store.lock import DirectoryBusy, require_idle
from henad.study.workflow.layout import Folder
from henad.study.workflow.publishing import readable_manifests, remove, unpublish
from henad.text import counted

if TYPE_CHECKING:
    from henad.plan.spec import Spec
    from henad.store.manifest import Manifest, Results
    from henad.store.reuse import Offer
    from henad.study.workflow.live import LiveStudy

log = logging.getLogger("henad")


def freeze(folder: Folder, spec_file: Path) -> Path | None:
    """Copy all that the jobs read, so that no later edit reaches them. Returns where the old results are."""
    import msgspec
    import tomli_w

    from henad.engine.opening import gpu_maths
    from henad.explore.workload import build_for
    from henad.loading.identity import model_sources
    from henad.plan.spec_tables import Execution
    from henad.study.workflow.live import LiveStudy

    live = LiveStudy(spec_file, folder.study, folder.version.device)
    if live.key != folder.version.key:
        raise HenadError(
            f"'{spec_file}' or its model was edited as the workflow started. Run the workflow again\n"
            "If nobody edited it, the model holds a value that differs from one process to the next, such as the time"
        )
    # A line that a GPU cannot run is refused here, before any job waits for a card.
    gpu_maths(live.model, build_for(live.model, live.spec), acts=bool(live.spec.action))
    spec, files = _planned(folder, live), {}
    for number, block in enumerate(spec.block):
        if block.table_text is not None:
            block.file = f"block-{number}.csv"
            files[block.file], block.table_text = block.table_text.encode(), None
    sources = model_sources(live.model) if spec.models else None
    spec.models, spec.execution = (
        [f"model/{sources.entry}"] if sources else [],
        Execution(device="gpu" if folder.version.gpu else None),
    )
    files |= {f"model/{name}": content for name, content in (sources.files if sources else {}).items()}
    record = {"size": dataclasses.asdict(live.size), "execution": msgspec.to_builtins(live.spec.execution)}
    files |= {folder.record.name: json.dumps(record).encode(), folder.spec.name: tomli_w.dumps(spec.to_dict()).encode()}
    for name, content in files.items():
        (folder.spec.parent / name).parent.mkdir(parents=True, exist_ok=True)
        with replacing(folder.spec.parent / name) as file:
            file.write(content)
    if sources and LiveStudy(folder.spec).fingerprints != live.fingerprints:
        raise HenadError(
            f"the model's copy in '{folder.spec.parent}' differs from the model, so it depends on its place or on the"
            " time. Declare each file that it reads as a henad.DataFile"
        )
    old = unpublish(folder.study)
    folder.done.mkdir()
    return old


def _planned(folder: Folder, live: "LiveStudy") -> "Spec":
    """The spec, checked in full. Sobol points are drawn, unless an earlier version has them."""
    from henad.loading.identity import model_digest
    from henad.model.base import schema_of
    from henad.plan.plan import Plan

    if not any(block.design == "sobol" for block in live.spec.block):
        return Plan(live.spec, schema_of(live.model), model_digest(live.model)).spec
    from henad.explore.request import Request
    from henad.explore.session import Session

    earlier = [*earlier_results(folder), *readable_manifests([folder.study.results, *folder.result_directories()])]
    with contextlib.ExitStack() as resources:
        session = Session(Request(spec=live.spec, model=live.model, out=None, reuse=earlier), resources, computes=False)
        return copy.deepcopy(session.plan.spec)


def earlier_results(folder: Folder) -> list[Path]:
    """The study's result directories, but for those that `folder`'s jobs write."""
    study = folder.study
    others = [directory for other in study.folders() if other != folder for directory in other.result_directories()]
    own = [] if folder.version.has_rounds else [folder.tables]
    return list(readable_manifests([*own, *others, *(kept / "tables" for kept in study.kept())]))


def seed(folder: Folder, *, retry_failed: bool = False, threads: int = 0, require_gpu: bool = False) -> "list[Offer]":
    """Split the runs that earlier versions have computed among the shards. As in a resume, timed-out ones run again."""
    if not (sources := earlier_results(folder)):
        return []
    from henad.explore.models import available_models
    from henad.explore.request import Request
    from henad.explore.sweep import split_among_shards
    from henad.plan.spec import read_spec

    spec, source = read_spec(folder.spec)
    model = available_models(spec.models).named(spec.model)
    for directory in folder.result_directories():
        wait_until_idle(directory)
    request = Request(
        spec=spec,
        model=model,
        out=folder.shards,
        reuse=sources,
        source=source,
        threads=threads,
        require_gpu=require_gpu,
    )
    return split_among_shards(request, folder.version.shards, keep_faults=not retry_failed)


def has_leaders(search: "Manifest") -> bool:
    standing = search.search
    return bool(standing and (standing.best_objective is not None or standing.front_size))


def wait_until_idle(directory: Path) -> None:
    """The job of a controller that died may still be writing. Its successor would only use up its retries."""
    for attempt in itertools.count():
        try:
            return require_idle(directory)
        except DirectoryBusy as busy:
            if not attempt:
                log.warning("%s; waiting for it to end", busy)
            time.sleep(1)


def merge_shards(folder: Folder) -> "Results":
    from henad.engine.executor import Resources
    from henad.plan.spec import read_spec
    from henad.study.merging import merge_checked
    from henad.study.stored_model import ModelChoice

    choice = ModelChoice([Path(file) for file in read_spec(folder.spec)[0].models])
    shards = [folder.shards / str(index) for index in range(folder.version.shards)]
    draft = folder.path / "tables.tmp"
    remove(draft)
    try:
        merged = merge_checked(shards, draft, choice, Resources())
        if len(merged.missing):
            raise HenadError(f"the shards lack {counted(len(merged.missing), 'run')}")
    except DirectoryBusy:
        raise
    except HenadError as error:
        remove(folder.done)
        remove(draft)
        raise HenadError(f"{error}. Run the workflow again, which resumes each shard") from None
    remove(folder.tables)
    draft.rename(folder.tables)
    return merged.results
