"""The searches that differ in what the workflow confirms."""

import pytest
import tomli_w

from tests.explore.test_recorded_searches import MODELS, contents, search, span, tables
from tests.workflow.project import Project, rows


@pytest.mark.workflow
def test_a_front_is_confirmed_and_a_posterior_takes_a_larger_budget(tmp_path):
    project, space = Project(tmp_path), [span("drift", -2, 2)]

    def run(budgets):
        for algorithm, budget in budgets.items():
            spec = tables(algorithm, budget, space=space) | {"models": [str(MODELS)]}
            (project.folder / f"{algorithm}.toml").write_text(tomli_w.dumps(spec))
        project.configure(studies=[{"spec": f"{algorithm}.toml"} for algorithm in budgets])
        project.run(spec=None, shards=None)

    try:
        run({"abc": 60, "nsga2": 24})
        run({"abc": 150})
    finally:
        project.close()
    results = project.folder / "results"
    assert "true" in {row["on_front"] for row in rows(results / "nsga2/confirmation/leaders.csv")}
    assert contents(results / "abc") == contents(search(tmp_path / "fresh", "abc", status=0, space=space))
    assert '"runs": 60' in (results / "abc/manifest.json").read_text().partition('"reused"')[2]
