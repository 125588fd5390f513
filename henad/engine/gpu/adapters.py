"""Chooses the card: the one that the user named, else the one that the scheduler granted, else the best."""

import contextlib
import functools
import itertools
import logging
import os
import threading
import weakref
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from henad.engine.gpu.driver import Driver
from henad.engine.gpu.messages import Adapter, Binding, GpuError
from henad.errors import DeviceLost, HenadError, SoftwareAdapter

_log = logging.getLogger("henad")

_INSTALL = (
    "install your card's Vulkan driver and the Vulkan loader (on Debian and Ubuntu: libvulkan1, with "
    "mesa-vulkan-drivers for AMD, Intel or software, or NVIDIA's full driver rather than its compute-only one)"
)
_CUDA = "CUDA_VISIBLE_DEVICES"
_GRANTS = (_CUDA, "ROCR_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL", "SLURM_STEP_GPUS", "SLURM_JOB_GPUS")
_NO_CARD = ("", "-1", "NoDevFiles")
_BEST_FIRST = ("DiscreteGpu", "IntegratedGpu", "VirtualGpu", "Other", "Cpu")


@dataclass
class Device:
    """The chosen adapter and the process that drives it.

    Attributes:
        unused: Batches that are gone, whose buffers are not yet freed.
    """

    adapter: Adapter
    driver: Driver
    is_open: bool = False
    unused: list[int] = field(default_factory=list)

    def compile(
        self, code: str, entry_points: tuple[str, ...], bindings: Sequence[Binding], cancelled: Callable[[], bool]
    ) -> int:
        """Returns the shader's number."""
        kinds = tuple(binding.kind for binding in bindings)
        return int(self.driver.ask("compile", code, entry_points, kinds, cancelled=cancelled))

    def allocate(self, owner: object, shader: int, bindings: Sequence[Binding], banks: int = 1) -> int:
        """Returns the number of the buffers, which last as long as their `owner`."""
        self.free_unused()
        weakref.finalize(owner, self.unused.append, number := next(_batch_numbers))
        self.driver.ask("allocate", number, shader, bindings, banks)
        return number

    def free_unused(self) -> None:
        if self.unused:
            with contextlib.suppress(DeviceLost):  # which has freed them
                self.driver.ask("free", [self.unused.pop() for _ in range(len(self.unused))])


_devices: dict[str | None, Device] = {}
_lock = threading.RLock()
_batch_numbers = itertools.count()


def find_adapter(choice: str | None = None, require_hardware: bool = False) -> Adapter:
    """The adapter that GPU models run on.

    Args:
        choice: An adapter's number, a part of its name or the start of its UUID.
        require_hardware: Refuse a software adapter.

    Raises:
        HenadError: If there is none to use.
    """
    return _find(choice, require_hardware).adapter


def open_device(choice: str | None = None, require_hardware: bool = False) -> Device:
    """A process shares one device for each choice, until that device is lost."""
    with _lock:
        device = _find(choice, require_hardware)
        if not device.is_open:
            try:
                device.driver.ask("open", device.adapter.index)
            except (GpuError, DeviceLost) as error:
                raise HenadError(f"cannot open adapter '{device.adapter.name}': {error}") from None
            device.is_open = True
        return device


def _find(choice: str | None, require_hardware: bool) -> Device:
    with _lock:
        is_new = choice not in _devices or not _devices[choice].driver.alive
        device = _start(choice) if is_new else _devices[choice]
        name = device.adapter.name
        if device.adapter.is_software and require_hardware:
            reason = _why_no_card(os.environ) or _INSTALL
            raise SoftwareAdapter(f"a GPU is required, but adapter '{name}' is a software rasteriser; {reason}")
        if device.adapter.is_software and is_new:
            _log.warning(f"adapter '{name}' is a software rasteriser, so GPU models run slowly, on the CPU")
        _devices[choice] = device
        return device


def _start(choice: str | None) -> Device:
    driver = Driver()
    try:
        adapters = driver.ask("adapters", False)
        if choice is not None or _CUDA in os.environ or sum(not adapter.is_software for adapter in adapters) > 1:
            adapters = driver.ask("adapters", True)
        return Device(choose(adapters, choice, os.environ, lambda: driver.ask("first_cuda_uuid")), driver)
    except DeviceLost as error:
        raise HenadError(f"the GPU drivers failed to load ({error}); {_INSTALL}") from None


def choose(
    adapters: Sequence[Adapter], choice: str | None, environ: Mapping[str, str], cuda_uuid: Callable[[], str | None]
) -> Adapter:
    cuda_uuid = functools.cache(cuda_uuid)
    if choice is None:
        _refuse_mig(adapters, environ, cuda_uuid)
    if not adapters:
        raise HenadError(f"no GPU adapter was found, and a GPU model needs a GPU with compute support; {_INSTALL}")
    adapter = _granted(adapters, environ, cuda_uuid) if choice is None else _named(adapters, choice)
    if adapter.missing_features:
        lacks = " and ".join(adapter.missing_features)
        raise HenadError(f"adapter '{adapter.name}' lacks {lacks}; update its driver, or pick one of {_list(adapters)}")
    return adapter


def _refuse_mig(adapters: Sequence[Adapter], environ: Mapping[str, str], cuda_uuid: Callable[[], str | None]) -> None:
    """Vulkan then shows no card, or one that is another job's."""
    grant = _grants(environ).get(_CUDA, environ.get("NVIDIA_VISIBLE_DEVICES", "").partition(",")[0])
    uuid = cuda_uuid() or "" if grant.isdigit() else grant
    if uuid.startswith("MIG-") and not _with_uuid(adapters, uuid):
        raise HenadError(
            f"the granted GPU is a MIG slice ({uuid}), and Vulkan, which GPU models run on, cannot use one."
            " Ask the scheduler for a whole card, or run the model's CPU twin"
        )


def _named(adapters: Sequence[Adapter], choice: str) -> Adapter:
    found = [adapter for adapter in adapters if choice == str(adapter.index)]
    if not found and not (choice.isdigit() and len(choice) <= 2):
        found = _with_uuid(adapters, choice) or [each for each in adapters if choice.lower() in each.name.lower()]
    if len(found) != 1:
        fits = "several adapters, so give a number" if found else "no adapter"
        raise HenadError(f"--gpu-adapter '{choice}' fits {fits}; there are {_list(adapters)}")
    return found[0]


def _granted(adapters: Sequence[Adapter], environ: Mapping[str, str], cuda_uuid: Callable[[], str | None]) -> Adapter:
    """Vulkan ignores the scheduler's variables, so without this every job on a node would take the same card."""
    best = min(adapters, key=lambda adapter: _BEST_FIRST.index(adapter.type))
    if reason := _why_no_card(environ):
        software = [adapter for adapter in adapters if adapter.is_software]
        if not software:
            raise HenadError(reason)
        return software[0]
    cards = [adapter for adapter in adapters if adapter.type == best.type]
    grant = next(((name, first) for name, first in _grants(environ).items() if first not in _NO_CARD), None)
    if grant is None or best.is_software:
        return best
    variable, first = grant
    uuid = first if not first.isdigit() else cuda_uuid() if variable == _CUDA else None
    if uuid and len(found := _with_uuid(adapters, uuid)) == 1:
        return found[0]
    if len(cards) == 1 and not (variable == _CUDA and uuid and best.uuid):  # only CUDA's UUIDs are surely Vulkan's
        return best
    if (uuid and all(card.uuid for card in cards)) or not first.isdigit() or int(first) >= len(cards):
        raise HenadError(f"{variable} grants a card that is not among {_list(cards)}; pick one with --gpu-adapter")
    guess = cards[int(first)]
    _log.warning(f"taking {_list([guess])} for {variable}={first} by its position; --gpu-adapter overrides this guess")
    return guess


def _grants(environ: Mapping[str, str]) -> dict[str, str]:
    """The first card that each variable grants."""
    return {name: environ[name].partition(",")[0].strip() for name in _GRANTS if name in environ}


def _why_no_card(environ: Mapping[str, str]) -> str | None:
    grants = _grants(environ)
    if not grants or any(first not in _NO_CARD for first in grants.values()):
        return None
    name = next(iter(grants))
    return f"{name}='{environ[name]}' grants no card: ask the scheduler for one, or name one with --gpu-adapter"


def _with_uuid(adapters: Sequence[Adapter], text: str) -> list[Adapter]:
    start = text.lower().removeprefix("gpu-").removeprefix("mig-")
    return [adapter for adapter in adapters if start and adapter.uuid and adapter.uuid.startswith(start)]


def _list(adapters: Sequence[Adapter]) -> str:
    return ", ".join(f"{each.index}: '{each.name}'{f' ({each.uuid})' if each.uuid else ''}" for each in adapters)
