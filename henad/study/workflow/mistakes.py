"""Names what is wrong with the workflow's config."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from henad.errors import HenadError, about, unknown

_PLAIN_WHOLE_NUMBER = re.compile(r"-?(0|[1-9][0-9]*|[1-9][0-9]{0,2}(_[0-9]{3})+)")
# Snakemake's Slurm plugin leaves these to a shell, or to sbatch's file name patterns. It splits a name at commas.
_LOST_ON_SLURM = r"[$`\\]|%[\w%]"


def check_config_file(path: Path) -> None:
    """Refuses what YAML would silently take for something else, which the schema can no longer see."""
    with about(path):
        try:
            root = yaml.compose(path.read_text("utf-8"), yaml.SafeLoader)
        except UnicodeError:
            raise HenadError("it is not UTF-8 text. Save it as UTF-8") from None
        except yaml.MarkedYAMLError as error:
            raise HenadError(f"line {error.problem_mark.line + 1}: {error.problem}") from None
        except (OSError, yaml.YAMLError) as error:
            raise HenadError(str(error)) from None
        for node, mistake in _misreadings(root):
            raise HenadError(f"line {node.start_mark.line + 1}: {mistake}")


def _misreadings(node: yaml.Node | None) -> Iterator[tuple[yaml.Node, str]]:
    if isinstance(node, yaml.SequenceNode):
        for item in node.value:
            yield from _misreadings(item)
    elif isinstance(node, yaml.MappingNode):
        for index, (key, value) in enumerate(node.value):
            if any(key.value == earlier.value for earlier, _ in node.value[:index]):
                dash = ". Each study starts with `- `" if key.value == "spec" else ""
                yield key, f"`{key.value}` is given twice{dash}"
            yield from _misreadings(value)
    elif node and node.tag.endswith(":int") and not _PLAIN_WHOLE_NUMBER.fullmatch(node.value):
        advice = "Give a time as whole minutes, and put a name in quotes"
        yield node, f"YAML reads {node.value} as the number {yaml.safe_load(node.value)}. {advice}"


def check_for_slurm(name: str, spec_argument: str) -> None:
    for text, pattern, remedy in (
        (name, f"{_LOST_ON_SLURM}|,", "Give the study another `name`"),
        (spec_argument, _LOST_ON_SLURM, "List the spec under `studies` in config/config.yaml"),
        (str(Path.cwd()), _LOST_ON_SLURM, "Move the folder"),
    ):
        if found := re.search(pattern, text):
            raise HenadError(f"Snakemake cannot pass the '{found[0]}' in '{text}' to a cluster job. {remedy}")


def check_for_conda(prefix: Path | None) -> None:
    """`prefix` is where the environments go, if not in the working directory."""
    if "'" in str(prefix or Path.cwd()):
        raise HenadError(f"Snakemake cannot activate conda under the ' in {prefix or Path.cwd()}. Set --conda-prefix")
    if os.pathsep in str(Path.cwd()):
        raise HenadError(f"conda jobs cannot find henad under the '{os.pathsep}' in '{Path.cwd()}'. Move the folder")


def check_config(config: dict[str, Any], schema_file: Path) -> None:
    """Snakemake's own `validate` imports `jsonschema`, which takes two seconds where Jupyter is installed."""
    import fastjsonschema

    try:
        fastjsonschema.validate(yaml.safe_load(schema_file.read_bytes()), config)
    except fastjsonschema.JsonSchemaValueException as error:
        schema, value = error.definition, error.value
        if error.rule == "additionalProperties":
            keys = schema["properties"]
            message = str(unknown("key", next(str(key) for key in value if key not in keys), keys))
        elif error.rule == "required":
            message = f"{next(key for key in schema['required'] if key not in value)!r} is a required property"
        else:
            message = f"{value!r} is not allowed. {schema['description']}"
        place = error.name.removeprefix("data").lstrip(".")
        raise HenadError(": ".join(filter(None, ["config", place, message]))) from None
