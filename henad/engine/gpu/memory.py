"""What a batch holds on the device, and how many runs fit."""

from henad.engine.gpu.messages import Adapter
from henad.errors import Refused
from henad.kernels.gpu.program import ShaderProgram

# A run's samples wait on the device until there are this many.
MOST_SAMPLES = 64
# WebGPU's limit on workgroups along one axis. Runs have an axis to themselves.
MOST_GROUPS = 65535
# A run's seed, settings, fault and two roster entries take no more than this.
_BOOKKEEPING_BYTES = 128


def bytes_per_run(program: ShaderProgram) -> dict[str, int]:
    """By buffer."""
    sizes = {name: buffer.length * buffer.item_bytes for name, buffer in program.buffers.items()}
    return {**sizes, "samples": 4 * MOST_SAMPLES * (program.sample_words + 1)}


def run_bytes(program: ShaderProgram) -> int:
    return sum(bytes_per_run(program).values()) + _BOOKKEEPING_BYTES


def most_runs(program: ShaderProgram, adapter: Adapter) -> int:
    """How many runs the device's limits allow in one batch. Raises `Refused` if not even one."""
    if not program.population:
        raise Refused("it has no cells")
    limit_name = min(("max_storage_buffer_binding_size", "max_buffer_size"), key=adapter.limits.__getitem__)
    limit = min(adapter.limits[limit_name], 2**32 - 4)  # shaders count in 32 bits
    name, size = max(bytes_per_run(program).items(), key=lambda item: item[1])
    if size > limit:
        raise Refused(f"buffer '{name}' needs {size} bytes, and this device's {limit_name} is {limit}")
    return min(limit // size, MOST_GROUPS)
