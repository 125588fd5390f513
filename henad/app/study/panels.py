"""The parts of the tab around the form: the plan, the options of a run, the cluster's command and the jobs."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

from henad.app.study.cluster import snakemake_commands
from henad.app.study.draft import Draft
from henad.app.study.elements import Element, button, checkbox, element, labelled, menu, named
from henad.app.study.jobs import Job, Jobs
from henad.app.study.planner import Verdict
from henad.app.study.wording import sentence
from henad.app.workspace import Workspace
from henad.text import counted


def panel(title: str, *parts: Element | None) -> Element:
    return element("section.stack", element("h2.heading", title), *parts, aria_label=title, key=title)


def error(message: str) -> Element:
    return element("p.error.lines" if "\n" in message else "p.error", message, role="alert")


def plan_panel(draft: Draft, verdict: Verdict | None, last: Verdict) -> Element:
    """While there is no `verdict`, the `last` is greyed out."""
    if draft.untrusted and verdict:
        agree = button("Trust it, and run its code", "trust", draft.trust)
        return panel("Plan", element("p.warning", f"{sentence(verdict.problem)}."), agree)
    shown, parts = verdict or last, list[Element]()
    if shown.problem:
        parts.append(error(shown.problem.removeprefix(f"{draft.file.path}: ")))
    elif outline := shown.outline:
        heading, _, size = outline.title.rpartition(": ")
        rows = [(element("dt", label), element("dd", "\n".join(lines))) for label, lines in outline.items if lines]
        parts += [
            element("h3", size.replace(" x ", " \u00d7 ")),
            element("p.muted", sentence(heading)),
            element("dl", *(cell for row in rows for cell in row)),
            *(element("p.warning", warning) for warning in shown.warnings),
        ]
    body = element("div.stack" if verdict else "div.stack.outdated", *parts, aria_busy=str(not verdict).lower())
    plan = panel("Plan", body)
    plan.children[0] = element("h2.heading", "Plan" if verdict else "Plan: checking…")
    return plan


def run_panel(draft: Draft, verdict: Verdict | None, directories: list[str], start: Callable[[], None]) -> Element:
    options = draft.options

    def choose(name: str, value: Any) -> None:
        setattr(options, name, value)
        draft.plan()

    def entry(name: str, **more: Any) -> Element:
        action = functools.partial(choose, name)
        return element("input", type="text", value=getattr(options, name), key=name, action=action, **more)

    def box(name: str, label: str) -> Element:
        return labelled(label, checkbox(getattr(options, name), name, functools.partial(choose, name)))

    sources = menu(
        {"": "none", **named(directories)}, options.reuse, key="reuse", action=functools.partial(choose, "reuse")
    )
    more = element(
        "div.stack",
        element(
            "div.row", labelled("Reuse runs from", sources), labelled("Threads", entry("threads", placeholder="all"))
        ),
        box("resume", "Resume the results in that folder"),
        box("retry_failed", "Run its failed runs again") if options.resume else None,
    )
    go = button("Start", "start", start, "primary", disabled=not verdict or bool(verdict.problem))
    return panel(
        "Run here",
        element("div.row", labelled("Results folder", entry("out")), go),
        element("details.more", element("summary", "Options"), more),
    )


def cluster_panel(draft: Draft, workspace: Workspace) -> Element:
    if not draft.is_saved:
        return panel("Run on a cluster", element("p.muted", "Save the spec to get its snakemake command."))
    parts = [element("p.muted", f"In {workspace.root}")]
    for title, command in zip(
        ("On Slurm", "On one machine"), snakemake_commands(draft.file.path, workspace), strict=True
    ):
        copy = element("button.link", "Copy", type="button", data_copies=command, aria_label=f"Copy: {title}")
        parts += [
            element("div.row", element("span.grows", title), copy),
            element("pre.code", command, aria_label=title),
        ]
    summary = element("summary", "The snakemake command")
    return panel("Run on a cluster", element("details.more", summary, element("div.stack", *parts)))


def job_card(job: Job, jobs: Jobs, workspace: Workspace, show_results: Callable[[Path], None]) -> Element:
    name, state, progress = workspace.name_of(job.directory), job.state, job.progress
    facts = [f"{progress.finished} of {counted(progress.total, 'run')} finished"] * bool(progress.total)
    if state == "finished":
        facts = [f"{counted(progress.finished, 'run')}: {job.message}"]
    elif progress.total:
        facts.append(f"{progress.failed} failed" + " since the resume" * bool(progress.kept))
    if state == "running" and progress.time_left:
        facts.append(progress.time_left)

    def offer(words: str, action: Callable[[], None], is_offered: bool) -> Element | None:
        return button(words, f"{words} {job.directory}", action) if is_offered else None

    row = element(
        "div.row",
        element("h3", name, title=job.title),
        element("span", sentence(state), role="status"),
        element("progress.grows", value=progress.finished, max=progress.total or 1, aria_label="Runs finished"),
        offer("Pause", job.pause, state in ("starting", "running")),
        offer("Resume", job.resume, state in ("paused", "aborted", "failed")),
        offer("Abort", job.abort, state in ("starting", "running", "pausing", "paused")),
        offer("Open in Results", lambda: show_results(job.directory), job.has_results),
        offer("Dismiss", lambda: jobs.dismiss(job), state in ("aborted", "finished", "failed")),
    )
    return element(
        "div.job",
        row,
        element("p.muted", "; ".join(filter(None, [", ".join(facts), progress.standing]))),
        error(job.message) if state == "failed" else None,
        *(element("p.warning", warning) for warning in job.warnings),
        role="group",
        aria_label=name,
        key=f"job {name}",
    )
