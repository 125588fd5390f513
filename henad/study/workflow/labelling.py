"""Gives a finished version the titles, units and other choices that its spec and model have now."""

import hashlib
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from henad.study.workflow.layout import Folder
from henad.study.workflow.publishing import readable_manifests, unpublish

if TYPE_CHECKING:
    from henad.plan.report_table import Choices

_MARKER_PREFIX, _HASH_DIGITS = "labelled-", 8


def text_of(choices: "Choices | None") -> str:
    return msgspec.json.encode(msgspec.to_builtins(choices), order="sorted").decode()


def published_text(folder: Folder) -> str:
    manifest = readable_manifests([folder.study.results]).get(folder.study.results)
    return text_of(manifest.extensions.report if manifest and manifest.extensions else None)


def marker_name(text: str) -> str:
    return _MARKER_PREFIX + hashlib.sha256(text.encode()).hexdigest()[:_HASH_DIGITS]


def markers(folder: Folder) -> list[Path]:
    return sorted(folder.path.glob(f"{_MARKER_PREFIX}*"))


def label(folder: Folder, text: str) -> Path | None:
    """Returns where the published files are. They go first, while they are still known as copies."""
    from henad.plan.report_table import Choices
    from henad.store.manifest import read_manifest, write_manifest

    manifest = read_manifest(folder.tables)
    assert manifest.extensions, "the workflow's jobs wrote it"
    old = unpublish(folder.study) if folder.marker.exists() else None
    manifest.extensions.report = msgspec.json.decode(text, type=Choices | None)
    write_manifest(folder.tables, manifest)
    for marker in markers(folder):
        marker.unlink()
    return old
