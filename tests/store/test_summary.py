import math
import statistics
import subprocess
import sys

import numpy as np
import pytest
from scipy import stats

from henad.store import reader, summary
from tests.support import SMALL, cli, rows, words


def test_t_quantiles():
    freedom = np.array([1, 2, 30, 31, 100, 10**6])
    assert summary.t_quantile(freedom) == pytest.approx(stats.t.ppf(0.975, freedom), rel=1e-7)
    assert summary.t_quantile(np.array(31)) == 2.0395134200869105


def test_the_summary_is_right_and_the_same_however_it_is_read(tmp_path, monkeypatch):
    study = (
        f"{SMALL} --vary infection_rate=0.02:0.4:0.02 --reps 7 --steps 12 --reduce 'Infected:first>=30' --resume --out"
    )
    cli(study, tmp_path)
    written = (tmp_path / "summary.csv").read_bytes()
    runs = rows(tmp_path / "runs.csv")
    counts = set()
    for config in rows(tmp_path / "summary.csv"):
        cells = [run["Infected:first>=30"] for run in runs if run["config_id"] == config["config_id"]]
        values = [float(cell) for cell in cells if cell]
        mean, sd, n, low, _ = (
            config[f"Infected:first>=30:{name}"] for name in ("mean", "sd", "n", "ci95_low", "ci95_high")
        )
        counts.add(min(len(values), 2))
        assert (int(n), config["runs"], config["ok"]) == (len(values), "7", "7")
        assert float(mean) == pytest.approx(statistics.fmean(values)) if values else mean == ""
        if len(values) < 2:
            assert (sd, low) == ("", "")
        else:
            half_width = stats.t.ppf(0.975, len(values) - 1) * statistics.stdev(values) / math.sqrt(len(values))
            assert float(low) == pytest.approx(float(mean) - half_width)
    assert counts >= {0, 2}

    for chunk_bytes in (97, 1000, 17000):
        monkeypatch.setattr(reader, "CHUNK_BYTES", chunk_bytes)
        cli(study, tmp_path)
        assert (tmp_path / "summary.csv").read_bytes() == written


def test_a_new_sweep_reads_no_table(tmp_path):
    script = "import sys, henad.cli; henad.cli.run(); print('pyarrow' in sys.modules)"
    arguments = words(f"{SMALL} --vary infection_rate=0.1,0.2 --reps 40 --steps 3 --out", tmp_path)
    assert subprocess.check_output([sys.executable, "-c", script, *arguments], text=True).split() == ["False"]
    assert [row["runs"] for row in rows(tmp_path / "summary.csv")] == ["40", "40"]
