"""The form's words for a spec's keys, and which keys come first. One that is not listed appears under its own name."""

from typing import NamedTuple


class Words(NamedTuple):
    """`empty` says what a key that is left out stands for. `item` is what a list of tables holds."""

    label: str
    hint: str = ""
    empty: str = ""
    item: str = ""


# By a table's class and a key, or by the key alone.
_WORDS = {
    "Spec.model": Words("Model"),
    "Spec.models": Words("Files with your own models"),
    "Spec.set": Words("Parameters", "Values for every run. An empty one is the model's default."),
    "Spec.run": Words("Runs"),
    "Spec.measure": Words("Outputs", "Each output is a column of runs.csv."),
    "Spec.seeds": Words("Seeds"),
    "Spec.action": Words("Actions", "The model's actions, each fired at a tick of every run.", item="action"),
    "Spec.change": Words("Changes", "Each alters a parameter during every run.", item="change"),
    "Spec.block": Words("Blocks", item="block"),
    "Spec.scenario": Words("Scenarios", "Alternatives that are compared on the same seeds.", item="scenario"),
    "Spec.draws": Words("Draws", "Each replicate takes its values from a row of a posterior or a table."),
    "Spec.execution": Words("Execution", "Where and how many at a time."),
    "Spec.report": Words("Figures", "How the report names and shows things."),
    "steps": Words("Steps", "Ticks after the warm-up"),
    "warmup": Words("Warm-up", "Ticks before the first sample"),
    "replicates": Words("Replicates", "Runs of each config"),
    "precision": Words("Add replicates until a mean is precise"),
    "Precision.column": Words("Output"),
    "ci95": Words("Within ±", "Half the width of the mean's 95% interval"),
    "max_replicates": Words("Most replicates"),
    "stop": Words("Stop a run early"),
    "condition": Words("When", "Comparisons of stats, joined by and or or", "such as Infected <= 0"),
    "min_tick": Words("Not before tick"),
    "timeout_s": Words("Timeout (s)", "Seconds after which a run is timed out", "none"),
    "start_date": Words("Date of tick 0", "With it, a date can stand for any tick", "YYYY-MM-DD"),
    "tick_length": Words("Length of a tick", empty="1 day"),
    "stats_every": Words("Sample every", "Ticks between two samples of the stats"),
    "series_every": Words("Keep series every", "Ticks between rows of series.csv, or 0 for none", "each sample"),
    "default_reducers": Words("Final, min, max and mean of each stat"),
    "reducers": Words("More outputs", item="output"),
    "Reducers.column": Words("Stat"),
    "kinds": Words(
        "Summaries", "final, min, max, mean, sum, argmin, argmax, first<=10, at@60, mean@200..600 or sum@200..600"
    ),
    "fit": Words("Fits to observations", item="fit"),
    "Fit.column": Words("Stat"),
    "Fit.file": Words("File of observations"),
    "Fit.name": Words("Name", empty="the distance's"),
    "Fit.scale": Words("Scale", "Multiplies the stat: numbers, or parameters such as fit.reporting"),
    "Fit.sd": Words("SD", "A number, or a parameter such as fit.sd"),
    "dispersion": Words("Dispersion", "A number, or a parameter such as fit.dispersion"),
    "tick_column": Words("Column of ticks", "Or of dates"),
    "value_column": Words("Column of values"),
    "trials_column": Words("Column of trials"),
    "Fit.ticks": Words("Ticks, in place of a file"),
    "Fit.values": Words("Values, in place of a file"),
    "logs": Words("Logs to record"),
    "agents": Words("Agents' fields to record"),
    "agents_every": Words("Record agents every", "Ticks between records, or 0 for the last tick alone"),
    "root": Words("Root seed", "Every seed derives from it"),
    "scheme": Words("Seeds of the configs"),
    "streams": Words("Random streams"),
    "Action.id": Words("Action"),
    "Action.tick": Words("At tick"),
    "Action.name": Words("Name", empty="the action's"),
    "Change.param": Words("Parameter"),
    "Change.name": Words("Name", empty="the parameter's"),
    "Change.value": Words("Set to"),
    "times": Words("or multiply by"),
    "Change.tick": Words("From tick"),
    "when": Words("or from when", "A condition, such as Infected > 600"),
    "until": Words("Until tick"),
    "duration": Words("or for ticks"),
    "Scenario.set": Words("Values"),
    "Scenario.action": Words("Actions", item="action"),
    "Scenario.change": Words("Changes", item="change"),
    "without": Words("Leaves out"),
    "factors": Words("Factors", item="factor"),
    "samples": Words("Samples", "For Sobol a power of two, and for Morris the trajectories"),
    "design_seed": Words("Design's seed", empty="from the root"),
    "second_order": Words("Second-order indices"),
    "Block.levels": Words("Grid levels", "An even number", "4"),
    "Block.file": Words("CSV file", "In the spec's folder or below it"),
    "from": Words("From a study or a file", "A finished study's directory or a CSV file, relative to the spec"),
    "table_text": Words("or the table itself"),
    "count": Words("How many", empty="all"),
    "columns": Words("Columns to take", empty="all"),
    "fitted_with": Words("Values that the posterior was fitted with"),
    "Factor.values": Words("Values", "With commas between them"),
    "Range.min": Words("From"),
    "Range.max": Words("To"),
    "step": Words("Step", "On a log scale, the ratio of each level to the one before"),
    "Range.scale": Words("Scale", empty="linear"),
    "Distribution.name": Words("Distribution"),
    "Distribution.min": Words("At least"),
    "Distribution.max": Words("At most"),
    "sd": Words("SD"),
    "meanlog": Words("Mean of log"),
    "sdlog": Words("SD of log"),
    "algorithm": Words("Method"),
    "max_evaluations": Words("Evaluations", "The budget. Each runs one candidate, with all its replicates"),
    "batch_size": Words("Batch size", "Candidates at a time"),
    "space": Words("Search space", item="factor"),
    "objectives": Words("Objectives", item="objective"),
    "column": Words("Output"),
    "aggregate": Words("Over replicates", empty="automatic"),
    "x_axis": Words("First axis"),
    "y_axis": Words("Second axis"),
    "Axis.min": Words("From", empty="automatic"),
    "Axis.max": Words("To", empty="automatic"),
    "mutation_scale": Words("Longest move", "As a share of a factor's range"),
    "patience": Words("Patience", "Batches without a better neighbour, before a fresh start"),
    "reevaluate": Words("Re-evaluate the best"),
    "elite_count": Words("Elite", "The best members, which stay"),
    "reevaluate_fraction": Words("Share re-evaluated", "Of each generation, best first"),
    "population": Words("Population", empty="automatic"),
    "initial_scale": Words("Initial SD", "As a share of each range"),
    "adapt_rates": Words("Learn slowly under noise"),
    "tolerance": Words("Final tolerance", empty="none"),
    "quantile": Words("Quantile", "Of a generation's distances, which is the next tolerance"),
    "concurrent": Words("Runs at a time"),
    "memory": Words("Memory (bytes)", empty="automatic"),
    "gpu_memory": Words("GPU memory (bytes)", empty="automatic"),
    "checkpoint_every": Words("Checkpoint every (s)", empty="300"),
    "device": Words("Device", empty="the model's"),
    "Choices.title": Words("Heading", empty="the model's name"),
    "Choices.tick": Words("Name of a tick", empty="Tick"),
    "Choices.outputs": Words("Outputs to show first"),
    "Choices.configs": Words("Configs to show first"),
    "titles": Words("Titles", item="title"),
    "units": Words("Units", item="unit"),
    "baseline": Words("Baseline", "A scenario's name or a config's id", "the first"),
    "width_mm": Words("PDF width (mm)"),
}

# The other keys of these tables are folded away.
FIRST_KEYS = {
    "Run": ("steps", "replicates", "warmup", "timeout_s", "stop"),
    "Measure": ("stats_every", "series_every", "default_reducers", "reducers", "fit"),
    "Fit": ("column", "distance", "file", "tick_column", "value_column", "dispersion", "sd", "trials_column"),
    "Block": ("design", "samples", "levels", "second_order", "file", "from", "count", "table_text", "factors"),
    "Action": ("id", "tick", "name"),
    "Change": ("param", "value", "times", "tick", "when", "until", "duration", "name"),
    "Scenario": ("name", "set", "change", "action", "without"),
    "Draws": ("from", "count", "columns"),
    "Choices": ("title", "tick", "baseline", "width_mm"),
    "Seeds": ("root", "scheme"),
}

OPTIONS = {
    "common": "shared by all",
    "independent": "all different",
    "mean_curve": "mean curve",
    "negative_binomial": "negative binomial",
    "rmse": "RMSE",
    "mae": "MAE",
    "poisson": "Poisson",
    "cpu": "CPU",
    "gpu": "GPU",
}


def words_for(table: type, key: str) -> Words:
    return _WORDS.get(f"{table.__name__}.{key}") or _WORDS.get(key) or Words(sentence(key.replace("_", " ")))


def sentence(words: str) -> str:
    return words[:1].upper() + words[1:]
