"""Logs and tables of agents through the workflow."""

import shutil

import pytest

from tests.workflow.project import ROOT

SPEC = """\
model = "outbreak"
models = ["outbreak.py"]
run = {{ steps = 4, replicates = {replicates} }}
measure = {{ logs = ["infections"], agents = ["Person.age", "Person.state"] }}
[[block]]
factors = [{{ param = "chance", values = [0.1, 0.9] }}]
"""
FILES = ["agents.Person.parquet", "logs.infections.parquet"]


@pytest.mark.workflow
def test_they_are_merged_published_and_reused(project):
    shutil.copy(ROOT / "tests/records/outbreak.py", project.folder)
    for replicates, computed in ((2, 4), (3, 2)):
        project.spec.write_text(SPEC.format(replicates=replicates))
        project.run()
        fresh = project.fresh()
        assert project.computed() == computed
        assert sorted(path.name for path in project.results.glob("[la]*.*.*")) == FILES
        assert all((project.results / name).read_bytes() == (fresh / name).read_bytes() for name in FILES)
