"""What the drivers say of the cards. This runs in the driver process."""

import ctypes
import uuid
from collections import defaultdict
from typing import Any

from henad.engine.gpu.messages import Adapter

_TYPES = {"DiscreteGPU": "DiscreteGpu", "IntegratedGPU": "IntegratedGpu", "VirtualGPU": "VirtualGpu", "CPU": "Cpu"}
_LIMITS = (
    "max_buffer_size",
    "max_storage_buffer_binding_size",
    "max_texture_dimension_2d",
    "max_storage_buffers_per_shader_stage",
)
FEATURES, DOUBLES = ("shader-int64", "immediates"), "shader-f64"
WIDE_ATOMICS = "shader-int64-atomic-all-ops"

# Vulkan's structure types, and the version that reports UUIDs.
_APPLICATION_INFO, _INSTANCE_CREATE_INFO, _PROPERTIES_2, _ID_PROPERTIES = 0, 1, 1000059001, 1000071004
_VULKAN_1_1 = (1 << 22) | (1 << 12)


def _structure(*fields: tuple[str, Any]) -> Any:
    head = [("type", ctypes.c_int), ("next", ctypes.c_void_p)]
    return type("Structure", (ctypes.Structure,), {"_fields_": [*head, *fields]})


_WORD, _POINTER = ctypes.c_uint32, ctypes.c_void_p
_Application = _structure(("name", _POINTER), ("version", _WORD), ("engine", _POINTER), ("_", _WORD), ("api", _WORD))
_Instance = _structure(("flags", _WORD), ("application", _POINTER), ("layers_and_extensions", _POINTER * 4))
_Properties = _structure(("versions", _WORD * 2), ("vendor", _WORD), ("device", _WORD), ("rest", _POINTER * 128))
_Ids = _structure(("device", ctypes.c_ubyte * 16), ("rest", _WORD * 8))


def describe(adapters: list[Any], with_uuids: bool) -> list[Adapter]:
    """wgpu knows no UUID, but it lists cards of one make in Vulkan's order."""
    uuids = _vulkan_uuids() if with_uuids else {}
    described = []
    for index, adapter in enumerate(adapters):
        info = adapter.info
        of_this_make = uuids.get((info["vendor_id"], info["device_id"]))
        described.append(
            Adapter(
                index=index,
                name=info["device"],
                type=_TYPES.get(info["adapter_type"], "Other"),
                backend=info["backend_type"].lower(),
                driver=info["description"],
                limits={name: adapter.limits[name.replace("_", "-")] for name in _LIMITS},
                uuid=of_this_make.pop(0) if of_this_make else None,
                missing_features=tuple(name for name in FEATURES if name not in adapter.features),
                has_doubles=DOUBLES in adapter.features,
                has_wide_atomics=WIDE_ATOMICS in adapter.features,
            )
        )
    return described


def _vulkan_uuids() -> dict[tuple[int, int], list[str]]:
    """By vendor and device id."""
    try:
        vulkan = ctypes.CDLL("libvulkan.so.1")
    except OSError:
        return {}
    application, instance = _Application(_APPLICATION_INFO, api=_VULKAN_1_1), _POINTER()
    creation = _Instance(_INSTANCE_CREATE_INFO, application=ctypes.addressof(application))
    if vulkan.vkCreateInstance(ctypes.byref(creation), None, ctypes.byref(instance)):
        return {}
    count, devices = _WORD(256), (_POINTER * 256)()
    failed = vulkan.vkEnumeratePhysicalDevices(instance, ctypes.byref(count), devices)
    uuids = defaultdict(list)
    for device in [] if failed else devices[: count.value]:
        ids = _Ids(_ID_PROPERTIES)
        properties = _Properties(_PROPERTIES_2, ctypes.addressof(ids))
        vulkan.vkGetPhysicalDeviceProperties2(_POINTER(device), ctypes.byref(properties))
        uuids[properties.vendor, properties.device].append(str(uuid.UUID(bytes=bytes(ids.device))))
    vulkan.vkDestroyInstance(instance, None)
    return uuids


def first_cuda_uuid() -> str | None:
    """The card that CUDA calls 0, which follows `CUDA_VISIBLE_DEVICES` and the job's cgroup.

    A slice of a card has `MIG-` in front, as in that variable.
    """
    try:
        cuda = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return None
    device, found, name = ctypes.c_int(), ctypes.create_string_buffer(16), ctypes.create_string_buffer(256)
    get_uuid = getattr(cuda, "cuDeviceGetUuid_v2", cuda.cuDeviceGetUuid)  # the older one gives a slice's whole card
    if cuda.cuInit(0) or cuda.cuDeviceGet(ctypes.byref(device), 0) or get_uuid(found, device):
        return None
    cuda.cuDeviceGetName(name, len(name), device)
    return f"{'MIG-' if b' MIG ' in name.value else ''}{uuid.UUID(bytes=found.raw)}"
