"""A seed keeps its results, and a model its digest and run keys. `pins.json` is what 0.2.0 gave: never record it anew.

`models/` has the models of that version's examples, specs and manual, byte for byte.
"""

import json

import pytest

from tests.pinned import record

PINS = json.loads((record.FOLDER / "pins.json").read_text())


@pytest.mark.parametrize("name", record.names())
def test_a_released_model_keeps_its_identity_and_its_results(name, request):
    if "gpu" in name:
        request.getfixturevalue("adapter")
    expected = PINS[name]
    if name in record.BUILT_IN:  # by default, 0.2.0's view of some had only a part of the rule's fields
        whole = expected[name]["seeds_of_plain_rule"]
        seeds = {seed: pin | {"state": whole[seed]["state"]} for seed, pin in expected[name]["seeds"].items()}
        expected = {name: expected[name] | {"seeds": seeds}}
    assert record.pins(name) == expected
