"""Work in a forked process, so that a crash or a hang is only one program's verdict."""

import gc
import multiprocessing
import resource
import signal
import warnings

from tests.compiler.fuzzing.oracle import Verdict

_MOST_SECONDS, _MOST_BYTES = 20, 2**30
_PER_PROCESS = 500  # the compiler keeps what it has read


def _work(judge, cases, pipe):
    warnings.simplefilter("ignore")
    resource.setrlimit(resource.RLIMIT_DATA, (_MOST_BYTES, _MOST_BYTES))
    gc.disable()
    for case in cases:
        signal.setitimer(signal.ITIMER_PROF, _MOST_SECONDS)
        pipe.send(judge(case))
        gc.collect(1)


def verdicts(judge, cases):
    """Each case, with what `judge` says of it."""
    done, context = 0, multiprocessing.get_context("fork")
    while batch := cases[done : done + _PER_PROCESS]:
        reader, writer = context.Pipe(duplex=False)
        process = context.Process(target=_work, args=(judge, batch, writer))
        process.start()
        writer.close()
        try:
            for case in batch:
                done += 1
                yield case, (found := reader.recv())
                if found.kind == "fault":  # which may have spoiled the process
                    break
        except EOFError:
            process.join()
            yield (
                case,
                Verdict("fault", "hangs" if process.exitcode == -signal.SIGPROF else f"crashes: {process.exitcode}"),
            )
        finally:
            process.kill()
            process.join()
