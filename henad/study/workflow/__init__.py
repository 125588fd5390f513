"""What the Snakemake workflow does. Its rules only call commands, and its Snakefile asks `studies.Studies`."""

from pathlib import Path

PACKAGE = Path(__file__).parents[2]
_BUNDLE = Path(__file__).parent / "bundle"
# A wheel carries the checkout's workflow, environment and example inside the package.
FILES = _BUNDLE if _BUNDLE.is_dir() else PACKAGE.parent
SNAKEFILE = str(FILES / "workflow" / "Snakefile")
