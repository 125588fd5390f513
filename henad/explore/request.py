"""What to run, where to put it, and with what."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from henad.engine.executor import Cancel, Resources
from henad.explore.events import Listener
from henad.explore.workload import build_for
from henad.model.base import Build, Model
from henad.plan.plan import Shard
from henad.plan.spec import Spec, SpecSource
from henad.store.manifest import BuildRecord


@dataclass(frozen=True, kw_only=True)
class Request:
    """The fields follow the flags of `henad-cli`. `out` may be None in a dry run."""

    spec: Spec
    model: type[Model]
    out: Path | None
    shard: Shard = field(default_factory=Shard)
    resume: bool = False
    retry_failed: bool = False
    reuse: Sequence[Path] = ()
    accept_changed_model: bool = False
    dry_run: bool = False
    threads: int = 0
    gpu_adapter: str | None = None
    require_gpu: bool = False
    jit: bool = True
    strategies: bool = True
    listener: Listener = lambda event: None
    cancel: Cancel = field(default_factory=Cancel)
    # For the manifest.
    source: SpecSource = field(default_factory=SpecSource)
    argv: Sequence[str] = field(default_factory=lambda: sys.argv)
    host: BuildRecord | None = None

    @property
    def build(self) -> Build:
        return build_for(self.model, self.spec, jit=self.jit, strategies=self.strategies)

    @property
    def resources(self) -> Resources:
        execution = self.spec.execution
        limits = (execution.lanes, execution.memory, execution.gpu_memory)
        return Resources(self.threads, *limits, self.gpu_adapter, self.require_gpu)
