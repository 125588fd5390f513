import shutil

import pytest

from tests.workflow.project import Project, sir


@pytest.fixture
def project(tmp_path, monkeypatch):
    project = Project(tmp_path)
    monkeypatch.setenv("WALK_CONTROL", str(project.control))
    yield project
    project.close()


@pytest.fixture(scope="session")
def first_run(tmp_path_factory):
    """Study A, of 3 levels and 5 replicates, and how its workflow ended."""
    project = Project(tmp_path_factory.mktemp("first"))
    project.spec.write_text(sir())
    return project, project.run()


@pytest.fixture
def finished(project, first_run):
    """A copy of study A to change."""
    shutil.copytree(first_run[0].folder, project.folder, dirs_exist_ok=True)
    return project
