"""The work of the ABC benchmark: the model, the counts and the priors of `specs/school_calibration.toml`."""

import csv
import tomllib
from pathlib import Path

SPECS = Path(__file__).parents[1] / "specs"
MODEL = SPECS / "school.py"
PARTICLES, TOLERANCE = 1000, 20.0

_CALIBRATION = tomllib.loads((SPECS / "school_calibration.toml").read_text())
STEPS_A_DAY = _CALIBRATION["measure"]["stats_every"]
PRIORS = {each["param"]: (each["range"]["min"], each["range"]["max"]) for each in _CALIBRATION["search"]["space"]}
IN_BED = [int(row["In bed"]) for row in csv.DictReader((SPECS / "school_in_bed.csv").read_text().splitlines())]
