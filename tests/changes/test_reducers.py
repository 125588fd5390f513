import henad
from tests.support import cli


def test_sums_and_single_ticks_are_those_of_the_series(tmp_path):
    kinds = ("sum", "sum@5..21", "at@13", "at@40", "first>=20 and Recovered > 30 or Susceptible < 10")
    cli(
        "sir --set grid_width=16 --set grid_height=16 --warmup 1 --steps 39 --stats-every 2 --reps 4 --out",
        tmp_path,
        "--vary infection_rate=0.01,0.2 --vary recovery_rate=0.1,0.6 --stop 'Infected <= 0 and Recovered > 0'",
        *(f"--reduce 'Infected:{kind}'" for kind in kinds),
    )
    results = henad.load(tmp_path)
    series, runs = results.series, results.runs
    reached = series.query("Infected >= 20 and Recovered > 30 or Susceptible < 10")
    expected = [
        *(series.query(ticks).groupby("run_id")["Infected"].sum() for ticks in ("tick > 0", "5 <= tick <= 21")),
        *(series[series["tick"] == tick].set_index("run_id")["Infected"] for tick in (13, 40)),
        reached.groupby("run_id")["tick"].min(),
    ]
    for kind, values in zip(kinds, expected, strict=True):
        assert runs[f"Infected:{kind}"].dropna().to_dict() == values.to_dict(), kind
    assert 0 < results.summary["Infected:at@40:cut"].sum() == runs["Infected:at@40"].isna().sum() < len(runs)
