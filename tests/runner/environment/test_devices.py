"""The choice of devices, on inventories written out here. No GPU result comes from these."""

import sys

import pytest

from warpsweep.hardware.gpus import read_inventory
from warpsweep.hardware.inventory import Gpu, Inventory, mig_profile_in
from warpsweep.hardware.selection import Hardware, UnavailableError
from warpsweep.runner.environment.devices import assign

GPUS = Inventory(
    gpus=[
        Gpu(index=index, model=model, uuid=f"GPU-{index}")
        for index, model in enumerate(["NVIDIA L4", "NVIDIA A100-SXM4-80GB", "NVIDIA A100-SXM4-80GB"])
    ]
)
SLICED = Inventory(
    gpus=[Gpu(index=0, model="NVIDIA H100", uuid=f"MIG-{mig}", mig=mig) for mig in ("1g.10gb+me", "1g.10gb")]
)


def on(inventory, visible=None, under_slurm=False, **wanted):
    environment = {} if visible is None else {"CUDA_VISIBLE_DEVICES": visible}
    devices = assign(Hardware(**wanted), inventory, environment, under_slurm=under_slurm)
    return devices.environment.get("CUDA_VISIBLE_DEVICES"), [evidence.verdict for evidence in devices.evidence]


def test_choosing_gpus_locally():
    assert on(GPUS) == (None, [])
    assert on(GPUS, gpus=0) == ("", [])
    assert on(GPUS, gpus=2) == ("0,1", ["verified"])
    assert on(GPUS, "2,0", gpus=1) == ("2", ["verified"])
    assert on(GPUS, "GPU-1", gpus=1) == ("GPU-1", ["verified"])
    assert on(GPUS, gpus=2, gpu_type="a100-80gb") == ("1,2", ["verified", "verified"])
    assert on(SLICED, gpus=1, mig="1g.10gb") == ("MIG-1g.10gb", ["verified"])


@pytest.mark.parametrize(
    ("inventory", "visible", "wanted"),
    [
        (GPUS, None, {"gpus": 4}),
        (GPUS, "", {"gpus": 1}),
        (GPUS, "7,0", {"gpus": 1}),
        (GPUS, None, {"gpus": 1, "mig": "1g.10gb"}),
        (SLICED, None, {"gpus": 1}),
        (SLICED, None, {"whole_gpus": True}),
    ],
)
def test_what_no_gpu_can_serve(inventory, visible, wanted):
    with pytest.raises(UnavailableError, match="this machine has"):
        on(inventory, visible, **wanted)


@pytest.mark.parametrize(
    ("inventory", "visible", "wanted", "verdicts"),
    [
        (GPUS, "1", {"gpu_type": "a100"}, ["verified", "verified"]),
        (GPUS, "1", {"gpu_type": "ampere"}, ["verified", "unverified"]),
        (GPUS, "1", {"gpu_type": "h100"}, ["verified", "contradicted"]),
        (
            Inventory(gpus=[Gpu(index=0, model="Tesla V100S", uuid="G")]),
            "0",
            {"gpu_type": "v100"},
            ["verified", "unverified"],
        ),
        (GPUS, "1", {"mig": "1g.10gb"}, ["contradicted"]),
        (SLICED, "MIG-1g.10gb+me", {}, ["contradicted"]),
        (SLICED, "MIG-1g.10gb+me", {"mig": "1g.10gb"}, ["contradicted"]),
    ],
)
def test_what_slurm_gave_is_checked_against_the_label(inventory, visible, wanted, verdicts):
    assert on(inventory, visible, under_slurm=True, gpus=1, **wanted)[1] == verdicts


@pytest.mark.parametrize(
    ("name", "profile"),
    [
        ("NVIDIA A30 MIG 1c.2g.12gb", "1c.2g.12gb"),
        ("nvidia_h100_80gb_hbm3_3g.40gb", "3g.40gb"),
        ("a100_1g.10gb+me", "1g.10gb+me"),
        ("a100-80gb", None),
    ],
)
def test_mig_profiles_in_names(name, profile):
    assert mig_profile_in(name) == profile


@pytest.mark.gpu
def test_the_record_names_the_gpu_that_cuda_used(study):
    study.write("gpu.py", "import cupy; print(cupy.cuda.runtime.getDeviceProperties(0)['uuid'].hex())")
    study.configure(
        f"sweeps: {{a: {{command: {sys.executable} gpu.py, params: {{gpus: 1}}, repeats: 1, warmup: 0}}}}"
    ).measure()
    (record,) = study.records()
    (gpu,) = record["fingerprint"]["gpus"]
    (log,) = study.logs()
    assert gpu["uuid"][4:].replace("-", "").startswith(log.strip()[:32])
    assert gpu["memory_bytes"] > 2**30
    assert gpu["pci_bus_id"]
    assert record["fingerprint"]["driver"] == read_inventory().driver
