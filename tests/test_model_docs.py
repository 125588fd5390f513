"""Runs the code of the pages on writing models, from top to bottom."""

import re

import pytest

import henad
from tests.support import ROOT, cli, subcommand

EXAMPLES = ROOT / "examples"


PAGES = ["events.md", "likelihoods.md", "logs.md", "data.md", "models.md", "rules.md", "strata.md", "tutorial.md"]


@pytest.mark.parametrize("page", [*PAGES, "from-mesa.md", "from-netlogo.md", "networks.md"])
def test_a_page_works_as_printed(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    studies = []
    for language, text in re.findall(r"```(\w+)\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL):
        if named := re.match(r"# (\S+\.\w+)\n", text):
            content, example = text[named.end() :], EXAMPLES / named[1]
            if example.exists():
                assert example.read_text().endswith(content), f"{page} differs from {example}"
                content = example.read_text()  # whose lines are those of the compiled code in the cache
            (tmp_path / named[1]).write_text(content)
        elif language == "python":
            exec(text, {})
        elif language == "sh":
            for program, arguments in (line.split(" ", 1) for line in text.splitlines()):
                {"henad-cli": cli, "henad": subcommand}[program](arguments)
                studies += re.findall(r"--out (\S+)", arguments)
    assert studies
    for study in studies:
        assert set(henad.load(study).runs["status"]) == {"ok"}
