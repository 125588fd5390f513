"""The configured studies, as the Snakefile sees them.

Each cluster job parses the Snakefile again. It must then be quick, write nothing, and not depend on the live spec.
"""

from __future__ import annotations

import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from henad.errors import HenadError
from henad.study.workflow import messages
from henad.study.workflow.layout import Folder, Study, Version
from henad.study.workflow.settings import Settings, Site, settings_of
from henad.study.workflow.sizing import Size, coprime
from henad.text import counted

if TYPE_CHECKING:
    from henad.study.workflow.live import LiveStudy


class Studies:
    """`root` is the folder that holds `work` and `results`."""

    def __init__(self, config: Mapping[str, Any], root: Path) -> None:
        self._root = root
        self._settings = settings_of(config)
        self.site = Site.of(config)
        self.failures = messages.Failures()
        self._live: dict[str, LiveStudy] = {}
        self._chosen: dict[str, Folder] = {}

    @property
    def names(self) -> list[str]:
        return list(self._settings)

    def settings(self, name: str) -> Settings:
        """A study may have left the config since its jobs were queued."""
        return self._settings.get(name) or Settings(Path(), name)

    def choose(self) -> None:
        """Read each spec, and settle which version to publish. Only the controller does this, and only once."""
        from henad.study.workflow.choice import choose_folder
        from henad.study.workflow.live import LiveStudy

        if not self._settings:
            raise HenadError("there is no study: add --config spec=FILE, or list `studies` in config/config.yaml")
        for name, settings in self._settings.items():
            live = self._live[name] = LiveStudy(settings.spec, Study(self._root, name), settings.device)
            shards = min(settings.shards or live.size.shards(settings.threads or live.size.threads), live.size.runs)
            self._chosen[name] = choose_folder(
                Study(self._root, name), live, shards, retry_failed=settings.retry_failed
            )

    def current(self, name: str) -> Folder:
        """The version to publish. For a cluster job, the published one."""
        if folder := self._chosen.get(name) or (None if self._chosen else Study(self._root, name).published()):
            return folder
        raise HenadError(f"the config has no study '{name}', only {', '.join(self._settings)}")

    def folder(self, name: str, id: str) -> Folder:
        version = Version.parse(id)
        assert version is not None, "the rules constrain the wildcard"
        return Folder(Study(self._root, name), version)

    def threads(self, folder: Folder, local_cores: int | None) -> int:
        """On one machine, a few shards take turns with every core, and many run side by side."""
        if threads := self.settings(folder.study.name).threads:
            return threads
        if local_cores is None or folder.version.gpu:
            return self._size(folder).threads
        return 1 if folder.version.shards >= 2 * local_cores else local_cores

    def runtime(self, folder: Folder, threads: int, attempt: int) -> int:
        asked = self.settings(folder.study.name).runtime
        minutes = asked or self._size(folder).guessed_runtime(folder.version.shards, threads)
        return grown(minutes, attempt, self.site.max_runtime)

    def mem_mb(self, folder: Folder, threads: int, attempt: int) -> int:
        asked = self.settings(folder.study.name).mem_mb
        return grown(asked or self._size(folder).mem_mb(threads), attempt, self.site.max_mem_mb)

    def gpu_flags(self, folder: Folder) -> list[str]:
        required = folder.version.gpu and not self.settings(folder.study.name).allow_software_gpu
        return ["--require-gpu"] if required else []

    def execution_flags(self, folder: Folder) -> list[str]:
        """The spec's `[execution]` as it is now, since it changes no result. Failing that, as it was frozen.

        The device is the frozen spec's, since the job has been placed by it.
        """
        given = {key: value for key, value in self._execution(folder).items() if value not in (None, "auto")}
        return [f"--{key.replace('_', '-')}={value}" for key, value in given.items() if key != "device"]

    def _execution(self, folder: Folder) -> dict[str, Any]:
        import msgspec

        from henad.plan.canonical import canonical
        from henad.plan.spec import parse_spec

        if live := self._live.get(folder.study.name):
            return msgspec.structs.asdict(live.spec.execution)
        try:
            text = self.settings(folder.study.name).spec.read_text("utf-8-sig")
            return msgspec.structs.asdict(canonical(parse_spec(text)).execution)
        except (OSError, UnicodeError, HenadError):
            return dict(_record(folder)["execution"])

    def _size(self, folder: Folder) -> Size:
        live = self._live.get(folder.study.name)
        return live.size if live and live.key == folder.version.key else Size(**_record(folder)["size"])

    def plans(self) -> list[str]:
        """What is about to happen to each study."""
        return [line for name, folder in self._chosen.items() for line in self._plan(folder, self._live[name].size)]

    def _plan(self, folder: Folder, size: Size) -> list[str]:
        study, version = folder.study, folder.version
        if folder.is_published:
            return []
        jobs = "one search job" if version.is_search else counted(version.shards, "shard")
        lines = [f"{study.name}: {counted(size.runs, 'run')} in {jobs}, in {folder.path}"]
        if (published := study.published()) and published != folder:
            lines.append(f"  The results now in {study.results} are removed, and their runs stay in {study.work}")
        if not folder.is_computed and math.gcd(version.shards, size.replicates) > 1:
            lines.append(
                f"  {version.shards} shards share a factor with {size.replicates} replicates, so added replicates"
                f" may bunch in a few jobs. {coprime(version.shards, size.replicates, size.runs)} would spread them"
            )
        return lines

    def outcomes(self) -> list[str]:
        """The last words: each finished study's counts and report, then each failure."""
        folders = self._chosen.values()
        finished = [messages.outcome(folder.study) for folder in folders if folder.is_published]
        return [*finished, *(message for folder in folders for message in self.failures.messages(folder.study))]


def grown(amount: int, attempt: int, most: int | None) -> int:
    """Each retry asks for twice as much, up to what the site allows."""
    doubled = amount << (attempt - 1)
    return min(doubled, most or doubled)


def _record(folder: Folder) -> dict[str, Any]:
    record: dict[str, Any] = json.loads(folder.record.read_bytes())
    return record
