"""`--merge`."""

import msgspec

from henad.cli.exit import OK, SOME_RUNS_NOT_OK
from henad.cli.flags import Flags
from henad.cli.json_events import JsonEvents
from henad.cli.output import emit, say
from henad.cli.text_events import TextEvents, counts_text
from henad.engine.executor import Resources
from henad.explore.events import Warned
from henad.loading.sets import ModelSet
from henad.study.merging import merge_checked
from henad.study.stored_model import ModelChoice
from henad.text import counted, printable

_LISTED_IDS = 5


def run_merge(flags: Flags, offered: ModelSet | None) -> int:
    choice = ModelChoice(flags.models, flags.trust_stored_model, offered)
    resources = Resources(flags.threads or 0, gpu_adapter=flags.gpu_adapter, require_gpu=flags.require_gpu)
    merged = merge_checked(flags.merge, flags.out, choice, resources)
    if repeated := sum(check.runs for check in merged.checks):
        say(f"check: {counted(repeated, 'stored run')} came out the same again")
    results, missing = merged.results, len(merged.missing)
    warn = JsonEvents() if flags.json else TextEvents()
    for change in merged.build_changes:
        warn(Warned("build_changed", str(change), change))
    for shortfall in merged.shortfalls:
        warn(Warned("precision", shortfall))
    if missing:
        ids = ", ".join(map(str, merged.missing[:_LISTED_IDS]))
        lack = f"{counted(missing, 'run')} of the plan {'is' if missing == 1 else 'are'} missing, starting with {ids}"
        warn(Warned("missing_runs", f"{lack}. A resume of the merged directory will run what is missing"))
    if flags.json:
        counts = msgspec.structs.asdict(results)
        emit("explore_merge", inputs=len(flags.merge), **counts, missing=missing, output_dir=printable(flags.out))
    else:
        counts_line = (
            f"{counted(results.rows, 'run')}, {counts_text(results)}{f', {missing} missing' if missing else ''}"
        )
        say(f"merged {counted(len(flags.merge), 'shard')} into {flags.out}: {counts_line}")
    return SOME_RUNS_NOT_OK if missing or results.ok < results.rows else OK
