import subprocess
import sys

import pytest

from henad.engine.gpu.adapters import _start, choose, find_adapter
from henad.engine.gpu.messages import Adapter
from henad.errors import HenadError
from tests.engine.gpu.support import needs_gpu

SOFTWARE = Adapter(0, "llvmpipe", "Cpu", "vulkan", "Mesa", {})
BUILT_IN = Adapter(1, "Intel UHD 630", "IntegratedGpu", "vulkan", "Mesa", {}, "1111")
FIRST = Adapter(2, "NVIDIA A100", "DiscreteGpu", "vulkan", "580", {}, "aaaa-1")
SECOND = Adapter(3, "NVIDIA A100", "DiscreteGpu", "vulkan", "580", {}, "bbbb-2")
NODE = [SOFTWARE, BUILT_IN, FIRST, SECOND]


@pytest.mark.parametrize(
    ("choice", "environ", "cuda_uuid", "expected"),
    [
        (None, {}, None, FIRST),
        (None, {"CUDA_VISIBLE_DEVICES": "GPU-bbbb-2,GPU-aaaa-1"}, None, SECOND),
        (None, {"CUDA_VISIBLE_DEVICES": "0"}, "bbbb-2", SECOND),  # a cgroup restarts the count
        (None, {"CUDA_VISIBLE_DEVICES": ""}, None, SOFTWARE),
        ("3", {"CUDA_VISIBLE_DEVICES": ""}, None, SECOND),
        ("intel", {"CUDA_VISIBLE_DEVICES": "0"}, "aaaa-1", BUILT_IN),
        ("630", {}, None, BUILT_IN),
        ("GPU-bbbb", {}, None, SECOND),
    ],
)
def test_the_named_or_granted_card_is_taken(choice, environ, cuda_uuid, expected, caplog):
    assert choose(NODE, choice, environ, lambda: cuda_uuid) == expected
    assert not caplog.records


@pytest.mark.parametrize("variable", ["CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "SLURM_STEP_GPUS"])
def test_without_a_uuid_the_position_is_a_guess(variable, caplog):
    assert choose(NODE, None, {variable: "1"}, lambda: None) == SECOND
    assert "guess" in caplog.text


def test_the_only_card_is_taken_whatever_its_number():
    assert choose([SOFTWARE, SECOND], None, {"CUDA_VISIBLE_DEVICES": "5"}, lambda: None) == SECOND


@pytest.mark.parametrize("grant", ["GPU-{}", "0"])
def test_a_granted_uuid_is_checked_where_one_card_shows(grant):
    def taken(uuid):
        return choose([SOFTWARE, SECOND], None, {"CUDA_VISIBLE_DEVICES": grant.format(uuid)}, lambda: uuid)

    assert taken("bbbb-2") == SECOND
    with pytest.raises(HenadError, match="grants a card that is not among 3: 'NVIDIA A100'"):
        taken("aaaa-1")


@pytest.mark.parametrize("adapters", [[], [SOFTWARE], [SOFTWARE, FIRST], NODE])
@pytest.mark.parametrize(
    "environ",
    [
        {"CUDA_VISIBLE_DEVICES": "MIG-cccc"},
        {"CUDA_VISIBLE_DEVICES": "MIG-GPU-aaaa-1/3/0"},
        {"CUDA_VISIBLE_DEVICES": "0"},
        {"NVIDIA_VISIBLE_DEVICES": "MIG-cccc"},
    ],
)
def test_a_mig_slice_is_refused_as_one(adapters, environ):
    with pytest.raises(HenadError, match=r"a MIG slice .* Vulkan, which GPU models run on, cannot use one"):
        choose(adapters, None, environ, lambda: "MIG-cccc")


def test_cuda_and_vulkan_agree_on_a_real_cards_uuid(adapter, monkeypatch):
    if "NVIDIA" not in adapter.name:
        pytest.skip("it needs an NVIDIA card")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0")
    device = _start(None)
    assert device.adapter.uuid is not None and device.adapter.uuid == device.driver.ask("first_cuda_uuid")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", f"GPU-{device.adapter.uuid}")
    assert _start(None).adapter == device.adapter
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "GPU-00000000-0000")
    with pytest.raises(HenadError, match="not among"):
        _start(None)


@pytest.mark.parametrize(
    ("adapters", "choice", "environ", "message"),
    [
        ([], None, {}, "mesa-vulkan-drivers"),
        (NODE, "A100", {}, "several adapters"),
        (NODE, "7", {}, "no adapter; there are 0: 'llvmpipe'"),
        (NODE, None, {"CUDA_VISIBLE_DEVICES": "GPU-cccc"}, "not among"),
        (NODE, None, {"SLURM_STEP_GPUS": "2"}, "not among"),
        ([FIRST], None, {"CUDA_VISIBLE_DEVICES": "-1"}, "grants no card"),
        ([Adapter(0, "Old", "Other", "vulkan", "", {}, None, ("shader-int64",))], None, {}, "lacks shader-int64"),
    ],
)
def test_no_card_is_taken_at_random(adapters, choice, environ, message):
    with pytest.raises(HenadError, match=message):
        choose(adapters, choice, environ, lambda: None)


def test_require_gpu_refuses_only_software(adapter):
    if adapter.is_software:
        with pytest.raises(HenadError, match="software rasteriser"):
            find_adapter(require_hardware=True)
    else:
        assert find_adapter(require_hardware=True) == adapter


@needs_gpu
def test_an_adapter_can_be_named_by_the_uuid_that_vulkan_reports():
    uuid = find_adapter(str(find_adapter().index)).uuid
    assert find_adapter(uuid).name == find_adapter().name


@pytest.mark.skipif(sys.platform != "linux", reason="hides the drivers from the Vulkan loader")
def test_without_a_driver_the_message_says_what_to_install(monkeypatch):
    for variable in ("VK_DRIVER_FILES", "VK_ICD_FILENAMES"):
        monkeypatch.setenv(variable, "/nowhere.json")
    code = """
import henad
try:
    henad.Simulation(henad.built_in_models()["gpu_sir"])
except henad.HenadError as error:
    print(error)
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert "no GPU adapter was found" in done.stdout and "mesa-vulkan-drivers" in done.stdout
    assert all("is compiling" in line for line in done.stderr.splitlines())
