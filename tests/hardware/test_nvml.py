from types import SimpleNamespace

import pynvml
import pytest

from warpsweep.hardware import gpus, selection, sensors
from warpsweep.hardware.selection import Hardware, UnavailableError
from warpsweep.runner.environment.devices import assign


def only(monkeypatch, **calls):
    """An NVML with these calls and no other."""
    constants = {name: value for name, value in vars(pynvml).items() if name.startswith("NVML")}
    for module in (gpus, sensors):
        monkeypatch.setattr(module, "pynvml", SimpleNamespace(**constants, **{f"nvml{k}": v for k, v in calls.items()}))


def nothing(*_):
    return None


def unsupported(*_):
    raise pynvml.NVMLError(pynvml.NVML_ERROR_FUNCTION_NOT_FOUND)


def test_a_lost_gpu_hides_no_other_and_gives_none_a_wrong_index(monkeypatch):
    def handle(index):
        if index == 1:
            raise pynvml.NVMLError(pynvml.NVML_ERROR_GPU_IS_LOST)
        return f"GPU-{index}"

    only(
        monkeypatch,
        **dict.fromkeys(("Init", "Shutdown", "DeviceGetPciInfo", "DeviceGetMemoryInfo", "DeviceGetMigMode"), nothing),
        SystemGetCudaDriverVersion=lambda: 13000,
        SystemGetDriverVersion=lambda: "580",
        DeviceGetCount=lambda: 4,
        DeviceGetHandleByIndex=handle,
        DeviceGetName=lambda _: "H100",
        DeviceGetUUID=str,
    )
    inventory = gpus.read_inventory()
    assert [(gpu.index, gpu.uuid) for gpu in inventory.gpus] == [(0, "GPU-0"), (2, "GPU-2"), (3, "GPU-3")]
    granted = assign(Hardware(gpus=1), inventory, {"CUDA_VISIBLE_DEVICES": "2"}, under_slurm=True)
    assert granted.environment["CUDA_VISIBLE_DEVICES"] == "GPU-2"
    with pytest.raises(UnavailableError, match="lost GPU 1"):
        selection.choose(Hardware(gpus=1, gpu_index=1), inventory, None)


@pytest.mark.parametrize(
    "calls",
    [
        {"DeviceGetTemperatureV": lambda *_: 60, "DeviceGetCurrentClocksEventReasons": lambda _: 0x4},
        {
            "DeviceGetTemperatureV": unsupported,
            "DeviceGetTemperature": lambda *_: 60,
            "DeviceGetCurrentClocksThrottleReasons": lambda _: 0x4,
        },
    ],
    ids=["cuda-14", "old-driver"],
)
def test_sensors_are_read_through_either_generation_of_calls(monkeypatch, calls):
    others = ("PowerUsage", "MemoryInfo", "ClockInfo", "ComputeRunningProcesses")
    only(monkeypatch, **calls, **{f"DeviceGet{name}": unsupported for name in others})
    sample = sensors.Sensors("gpu", "gpu").sample()
    assert (sample.temperature_c, sample.throttles) == (60, ("power cap",))
