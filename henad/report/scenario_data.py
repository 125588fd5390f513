"""The data of the views of scenarios."""

from henad.report.cells import Json
from henad.report.contents import Contents

_MOST_PRINTED = 6  # settings, beyond which only the chosen configs' are printed


def scenarios_data(contents: Contents) -> Json | None:
    """`settings` has the blocks' configs by number, the `printed` ones first."""
    if (rows := contents.comparison) is None:
        return None
    results, names = contents.results, contents.results.plan.scenario_names
    chosen = list(dict.fromkeys(config_id // len(names) for config_id in contents.configs))
    numbers = ["config_id", *rows.loc[:, "n":].columns]
    return {
        "names": names,
        "axis": results.config_columns[0],
        "baseline": contents.baseline_scenario,
        "unit": "draw" if results.spec.draws else "replicate",
        "replicates": results.manifest.precision
        and {str(id): int(results.rounds.replicates[id]) for id in rows["config_id"].unique()},
        "settings": [(number, contents.settings[number]) for number in dict.fromkeys([*chosen, *contents.settings])],
        "printed": len(contents.settings) if len(contents.settings) <= _MOST_PRINTED else len(chosen),
        "outputs": {output: own[numbers] for output, own in rows.groupby("output", observed=False)},
    }
