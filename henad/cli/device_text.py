"""What of a compiled rule runs on a GPU, and whether its numbers are the CPU's."""

from pathlib import Path
from typing import Any

from henad.engine.executor import GpuUse
from henad.engine.opening import GpuMaths
from henad.errors import Place

_WITHOUT_DOUBLES = "the card has none of 64 bits, so any are worked out in integers: the same numbers, more slowly"


def device_items(use: GpuUse | None, maths: GpuMaths) -> list[tuple[str, list[str]]]:
    """Labels, each with its lines."""
    return [*(_use_items(use) if use else ()), ("numbers", [numbers_text(maths)])]


def _use_items(use: GpuUse) -> list[tuple[str, list[str]]]:
    on_gpu: dict[str, bool | None] = {"init": use.inits, "steps": True, "actions": True, "stats": use.measures}
    on_gpu["stop condition"] = use.tests_stop
    threads = "many for each run, which share its parallel work" if use.has_threads else "one for each run"
    loops = (
        f"the loop at {_short(each.place)} " + (f"has one thread: {each.obstacle}" if each.obstacle else "is shared")
        for each in use.decisions
        if each.place
    )
    slower = [
        f"not {each.strategy}: {each.obstacle}" + (f" ({_short(each.place)})" if each.place else "")
        for each in use.slower
    ]
    on_host = ", ".join(part for part, is_there in on_gpu.items() if is_there is False)
    return [
        ("GPU", [use.adapter]),
        ("on the GPU", [", ".join(part for part, is_there in on_gpu.items() if is_there)]),
        ("on the host", [on_host] if on_host else []),
        ("GPU threads", [threads, *dict.fromkeys(loops)]),
        ("GPU shader", [use.form, *slower] if use.form else []),
        ("GPU floats", [] if use.has_doubles else [_WITHOUT_DOUBLES]),
    ]


def numbers_text(maths: GpuMaths) -> str:
    if not maths:
        return "the CPU's, exactly"
    calls = ", ".join(f"{name} ({_short(place)})" if place else name for name, place in maths.items())
    return f"not the CPU's, and never mixed with them: the last bit of {calls} can differ"


def gpu_fields(use: GpuUse | None, maths: GpuMaths) -> dict[str, Any]:
    """For a JSON line."""
    fields: dict[str, Any] = {
        "exact": not maths,
        "maths": [{"function": name, **_place_fields(place)} for name, place in maths.items()],
    }
    if use:
        sides = {True: "gpu", False: "host", None: None}
        loops = [{**_place_fields(each.place), "obstacle": each.obstacle or None} for each in use.decisions]
        fields |= {"adapter": use.adapter, "init": sides[use.inits], "stats": sides[use.measures]}
        fields["stop"] = sides[use.tests_stop]
        fields |= {"threads": "many" if use.has_threads else "one", "loops": loops, "shader": use.form}
        fields["has_doubles"] = use.has_doubles
    return fields


def _place_fields(place: Place | None) -> dict[str, Any]:
    return {"file": place and place.file, "line": place and place.line}


def _short(place: Place) -> str:
    return f"{Path(place.file).name}:{place.line}"
