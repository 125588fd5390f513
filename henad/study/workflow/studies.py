"""The configured studies, as the Snakefile sees them.

Each cluster job parses the Snakefile again. It must then be quick, write nothing, and not depend on the live spec.
"""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from henad.errors import HenadError
from henad.study.workflow import labelling, messages
from henad.study.workflow.layout import PRECISION, Folder, Study, Version
from henad.study.workflow.settings import Settings, Site, settings_of
from henad.study.workflow.sizing import Size
from henad.text import counted

if TYPE_CHECKING:
    from henad.study.workflow.live import LiveStudy
    from henad.study.workflow.sources import Sources


class Studies:
    """`root` is the folder that holds `work` and `results`."""

    def __init__(self, config: Mapping[str, Any], root: Path) -> None:
        self._root = root
        self._settings = settings_of(config)
        self.site = Site.of(config)
        self.failures = messages.Failures(root / "logs")
        self.sources: dict[str, Sources] = {}
        self._rounds: dict[str, int] = {}
        self._news: list[str] = []
        self._live: dict[str, LiveStudy] = {}
        self._chosen: dict[str, Folder] = {}

    @property
    def names(self) -> list[str]:
        return list(self._settings)

    def settings(self, name: str) -> Settings:
        """A study may have left the config since its jobs were queued."""
        return self._settings.get(name) or Settings(Path(), name)

    def study(self, name: str) -> Study:
        if name not in self._settings:
            raise HenadError(f"the config has no study '{name}', only {', '.join(self._settings)}")
        return Study(self._root, name)

    def choose(self) -> None:
        """Read each spec, and settle the version of those that name no table. Only the controller does this."""
        from henad.study.workflow.sources import require_no_circle, sources_of

        if not self._settings:
            raise HenadError("there is no study: add --config spec=FILE, or list `studies` in config/config.yaml")
        studies = {self.study(name): settings.spec for name, settings in self._settings.items()}
        self.sources = {name: sources_of(settings.spec, studies) for name, settings in self._settings.items()}
        require_no_circle(self.sources)
        for name, sources in self.sources.items():
            if not sources:
                self.current(name)

    def is_chosen(self, name: str) -> bool:
        return name in self._chosen

    def round(self, name: str, awaited: list[str]) -> int:
        """A new one if a file is missing, since Snakemake would not make it for a job that is done."""
        if name not in self._rounds:
            is_missing = not all(map(os.path.exists, awaited))
            self._rounds[name] = self.study(name).latest_round() + is_missing
            if is_missing:
                makers = [*self.sources[name].studies, *self.sources[name].made_by(awaited.__contains__)]
                self._news.append(f"{name}: waits for {' and '.join(makers)}")
        return self._rounds[name]

    def current(self, name: str) -> Folder:
        """The version to publish, which is chosen only once. For a cluster job, the published one."""
        study = self.study(name)
        if name in self.sources and name not in self._chosen:
            self._chosen[name] = self._chosen_folder(study)
            self._news += self._plan(self._chosen[name], self._live[name].size)
        if folder := self._chosen.get(name) or study.published():
            return folder
        raise HenadError(f"the study '{name}' has no results yet")

    def _chosen_folder(self, study: Study) -> Folder:
        from henad.study.workflow.choice import choose_folder
        from henad.study.workflow.live import LiveStudy

        settings = self._settings[study.name]
        live = self._live[study.name] = LiveStudy(settings.spec, study, settings.device)
        shards = live.shards(settings.shards, settings.threads)
        return choose_folder(study, live, shards, retry_failed=settings.retry_failed)

    def folder(self, name: str, id: str) -> Folder:
        version = Version.parse(id)
        assert version is not None, "the rules constrain the wildcard"
        return Folder(Study(self._root, name), version)

    def choices(self, folder: Folder) -> str:
        """How the study is to be shown now, as JSON. A cluster job asks too, but never labels."""
        live = self._live.get(folder.study.name)
        return labelling.text_of(live.choices if live else None)

    def shows_other_choices(self, folder: Folder) -> bool:
        is_live = folder.study.name in self._live
        return is_live and folder.is_published and labelling.published_text(folder) != self.choices(folder)

    def label_markers(self, folder: Folder) -> list[str]:
        """The name of the one that the version needs, if any. A cluster job starts only when it is there."""
        present = [marker.name for marker in labelling.markers(folder)]
        if folder != self._chosen.get(folder.study.name):
            return present
        if present or self._live[folder.study.name].choices or self.shows_other_choices(folder):
            return [labelling.marker_name(self.choices(folder))]
        return []

    def threads(self, folder: Folder, local_cores: int | None) -> int:
        """On one machine, a few shards take turns with every core, and many run side by side."""
        if threads := self.settings(folder.study.name).threads:
            return threads
        if local_cores is None or folder.version.gpu:
            return self._size(folder).threads
        return 1 if folder.version.shards >= 2 * local_cores else local_cores

    def runtime(self, folder: Folder, threads: int, attempt: int) -> int:
        asked = self.settings(folder.study.name).runtime
        size = self._size(folder).of_round() if folder.version.spread > 1 else self._size(folder)
        minutes = asked or size.guessed_runtime(folder.version.shards, threads)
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
        from henad.plan.spec import read_bare_spec

        if live := self._live.get(folder.study.name):
            return msgspec.structs.asdict(live.spec.execution)
        try:
            spec, _ = read_bare_spec(self.settings(folder.study.name).spec)
            return msgspec.structs.asdict(canonical(spec).execution)
        except HenadError:
            return dict(_record(folder)["execution"])

    def _size(self, folder: Folder) -> Size:
        live = self._live.get(folder.study.name)
        return live.size if live and live.key == folder.version.key else Size(**_record(folder)["size"])

    def plans(self) -> list[str]:
        """What is about to happen to each study, as far as that has become known since the last call."""
        news, self._news = self._news, []
        return news

    def _plan(self, folder: Folder, size: Size) -> list[str]:
        study, version = folder.study, folder.version
        if folder.is_published:
            return []
        runs, jobs = counted(size.runs, "run"), counted(version.shards, "shard")
        if version.jobs == PRECISION:
            runs, jobs = f"at most {runs}", f"rounds of {jobs}" if version.spread > 1 else "one job"
        elif version.has_rounds:
            batches = f"batches of {size.of_round().runs}, each in {jobs}"
            jobs = batches if version.spread > 1 else "one search job"
        lines = [f"{study.name}: {runs} in {jobs}, in {folder.path}"]
        if (published := study.published()) and published != folder:
            lines.append(f"  The results now in {study.results} are removed, and their runs stay in {study.work}")
        if not folder.is_computed and not version.has_rounds and (advice := size.advice(version.shards)):
            lines.append(f"  {advice}")
        return lines

    def outcomes(self) -> list[str]:
        """The last words: each finished study's counts and report, then each failure."""
        folders = [self._chosen[name] for name in self.sources if name in self._chosen]
        finished = [messages.outcome(folder.study) for folder in folders if folder.is_published]
        stuck = [
            f"{name}: not run, since its sources are not ready" for name in self._rounds if name not in self._chosen
        ]
        failures = [message for name in self.sources for message in self.failures.messages(self.study(name))]
        return [*finished, *stuck, *failures]


def grown(amount: int, attempt: int, most: int | None) -> int:
    """Each retry asks for twice as much, up to what the site allows."""
    doubled = amount << (attempt - 1)
    return min(doubled, most or doubled)


def _record(folder: Folder) -> dict[str, Any]:
    record: dict[str, Any] = json.loads(folder.record.read_bytes())
    return record
