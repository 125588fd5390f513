"""Makes a trial's run in a process of its own, where Python orders sets differently."""

import os
import pickle
import subprocess
import sys
import tempfile
from pathlib import Path

from henad.checks.trial import Failed, State, Trial
from henad.kernels.model_files import load_models


def baseline_in_new_process(trial: Trial, model_file: Path, hash_seed: int) -> State:
    environment = os.environ | {"PYTHONHASHSEED": str(hash_seed), "PYTHONPATH": os.pathsep.join(map(str, sys.path))}
    with tempfile.TemporaryDirectory() as folder:
        exchange = Path(folder, "trial")
        exchange.write_bytes(pickle.dumps((model_file, trial.schema.id, trial.ticks, trial.threads, trial.params)))
        command = [sys.executable, "-P", "-m", __name__, str(exchange)]
        ended = subprocess.run(command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, check=False)
        if ended.returncode:
            cause = ended.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            raise Failed(f"it does not run in a new process: {cause}")
        state: State = pickle.loads(exchange.read_bytes())
    return state


def _answer(exchange: Path) -> None:
    model_file, id, *settings = pickle.loads(exchange.read_bytes())
    exchange.write_bytes(pickle.dumps(Trial(load_models(model_file).named(id), *settings).baseline))


if __name__ == "__main__":
    _answer(Path(sys.argv[1]))
