"""An edit to how a study is shown draws its report again, and does no more."""

import shutil

import henad


def test_new_titles_only_draw_the_report_again(finished):
    plain, runs = finished.spec.read_text(), (finished.results / "runs.csv").read_bytes()
    redrawn = ["claim", "label", "render", "show", "summarize"]

    finished.spec.write_text(f'{plain}[report]\ntitle = "Ann\'s {{peaks}} $HOME"\nbaseline = 2\n')
    assert finished.run().jobs == redrawn
    assert "{peaks} $HOME</h1>" in (finished.results / "report.html").read_text()
    assert henad.load(finished.results).baseline == 2
    assert finished.run().jobs == []

    shutil.rmtree(finished.folder / ".snakemake")
    finished.spec.write_text(plain)
    assert finished.run().jobs == redrawn
    assert "{peaks}" not in (finished.results / "report.html").read_text()
    assert (finished.results / "runs.csv").read_bytes() == runs
    assert len(list(finished.work.iterdir())) == 1
