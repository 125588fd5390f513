"""`--merge`."""

import msgspec

from henad.cli.exit import OK, SOME_RUNS_NOT_OK
from henad.cli.flags import Flags
from henad.cli.json_events import JsonEvents
from henad.cli.output import emit, say
from henad.cli.text_events import TextEvents, counts_text
from henad.explore.events import Warned
from henad.store.merge import merge
from henad.text import counted, printable

_LISTED_IDS = 5


def run_merge(flags: Flags) -> int:
    merged = merge(flags.merge, flags.out)
    results, missing = merged.results, len(merged.missing)
    warn = JsonEvents() if flags.json else TextEvents()
    for change in merged.build_changes:
        warn(Warned("build_changed", str(change), change))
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
