import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.study import ROOT

from warpsweep.hardware.gpus import read_inventory
from warpsweep.hardware.smi import parse_smi, read_smi

SAMPLES = ROOT.parent / "shared/samples/mig"
LISTING = """GPU 0: NVIDIA H100 80GB HBM3 (UUID: GPU-a)
  MIG 3g.40gb     Device  0: (UUID: MIG-a0)
  MIG 1g.10gb+me  Device  1: (UUID: MIG-a1)
GPU 1: NVIDIA H100 80GB HBM3 (UUID: GPU-b)
GPU 2: NVIDIA H100 80GB HBM3 (UUID: GPU-c)
"""
QUERY = """<nvidia_smi_log><driver_version>580.1</driver_version>
<gpu><uuid>GPU-b</uuid><mig_mode><current_mig>Enabled</current_mig></mig_mode></gpu></nvidia_smi_log>"""


def test_instances_stand_for_their_gpu_and_an_uncut_gpu_in_mig_mode_for_nothing():
    inventory = parse_smi(LISTING, QUERY)
    assert [(gpu.index, gpu.uuid, gpu.mig) for gpu in inventory.gpus] == [
        (0, "MIG-a0", "3g.40gb"),
        (0, "MIG-a1", "1g.10gb+me"),
        (2, "GPU-c", None),
    ]
    assert inventory.driver == "580.1"


@given(st.integers(0, len(LISTING)), st.integers(0, len(QUERY)))
def test_output_that_is_cut_off_names_no_device_that_is_not_there(listed, queried):
    assert all(f"{gpu.uuid})" in LISTING for gpu in parse_smi(LISTING[:listed], QUERY[:queried]).gpus)


@pytest.mark.skipif(not SAMPLES.is_dir(), reason="needs output of real GPUs")
def test_output_of_real_gpus():
    (gpu,) = parse_smi((SAMPLES / "a30_list.txt").read_text(), None).gpus
    assert (gpu.name, gpu.uuid) == ("NVIDIA A30 MIG 1c.2g.12gb", "MIG-54cc2421-6f2d-59e9-b074-20707aadd71e")
    parent = "GPU-513536b6-7d19-9063-b049-1e69664bb298"
    listing = f"GPU 0: NVIDIA A100-SXM4-80GB (UUID: {parent})\n  MIG 1g.20gb Device 1: (UUID: MIG-1)"
    inventory = parse_smi(listing, (SAMPLES / "a100_query.xml").read_text())
    (gpu,) = inventory.gpus
    assert (gpu.memory_bytes, gpu.mig_path, gpu.pci_bus_id) == (19968 * 2**20, f"MIG-{parent}/4/0", "00000000:01:00.0")
    assert (inventory.driver, inventory.cuda) == ("535.54.03", "12.2")


@pytest.mark.gpu
def test_nvidia_smi_agrees_with_nvml():
    assert read_smi() == read_inventory()


def test_an_instance_is_chosen_by_its_uuid(study):
    if read_inventory().gpus:
        pytest.skip("the stand-in is for machines without a GPU")
    study.write("listing", LISTING)
    study.write("bin/nvidia-smi", f"#!/bin/sh\ncat '{study.folder}/listing'").chmod(0o755)
    study.environment["PATH"] = f"{study.folder / 'bin'}:{study.environment['PATH']}"
    study.configure("""
        sweeps:
          s: {shell: 'echo $mig $CUDA_VISIBLE_DEVICES >> got', grid: {mig: [none, 1g.10gb+me, 1g.10gb]}, repeats: 1}
    """).run()
    assert set(study.lines("got")) == {"none GPU-b,GPU-c", "1g.10gb+me MIG-a1"}
    assert study.by("mig")["1g.10gb"] == "skipped"
