import json
import os
import shutil
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import pytest
from support.tools import need, need_program

from warpsweep import doctor, sdk
from warpsweep.doctor import checks, cluster, devices, loaders, packages, storage, tools
from warpsweep.hardware.filesystems import file_system
from warpsweep.hardware.gpus import read_inventory
from warpsweep.hardware.inventory import Gpu, Inventory
from warpsweep.plugins import WORKLOADS, Plugin
from warpsweep.workloads.load import LoaderKind

GPUS = (Gpu(index=0, model="NVIDIA H100", uuid="GPU-a"), Gpu(index=1, model="NVIDIA H100", uuid="M", mig="1g.10gb"))
NODE = devices.Machine(Inventory(gpus=GPUS, driver="570.1", cuda="12.8"), [])
SCONTROL = """case "$*" in
*config) echo ClusterName = test;;
*partitions) printf 'PartitionName=%s State=UP MaxTime=04:00:00\\n' gpu broken;;
*nodes) printf 'NodeName=%s Gres=gpu:h100:4,gpu:h100_3g.40gb:2 State=%s Partitions=%s\\n' a IDLE gpu b MIXED gpu c DOWN gpu,broken;;
esac"""


@pytest.fixture
def put(tmp_path, monkeypatch):
    """Leaves on PATH only the stand-ins that a test puts there, so no test asks a real cluster."""
    folder = tmp_path / "bin"
    folder.mkdir()
    monkeypatch.setenv("PATH", str(folder))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)

    def put(**scripts):
        for name, script in scripts.items():
            (folder / name).write_text(f"#!/bin/sh\n{script}\n")
            (folder / name).chmod(0o755)

    return put


def test_each_gap_says_what_it_rules_out_and_what_to_do_and_nothing_is_left_behind(put, study):
    study.environment["PATH"] = os.environ["PATH"]
    before = sorted(study.folder.rglob("*"))
    found = {check["name"]: check for check in json.loads(study.warpsweep("doctor", "--json"))["checks"]}
    assert {"gpus", "driver", "cuda", "mig", "mps", "ncu permission", "gds", "page cache", "cupy"} <= set(found)
    gaps = [check for check in found.values() if check["status"] == "gap"]
    assert {"safetensors", "instanttensor", "fastsafetensors", "runai-model-streamer"} <= set(found)
    assert {"cc", "nvcc", "nsys", "ncu", "mpi", "slurm"} <= {check["name"] for check in gaps}
    assert all(check["rules_out"] and check["remedy"] for check in gaps), gaps
    text = study.warpsweep("doctor")
    assert all(check["rules_out"] in text for check in gaps if check["name"] != "page cache")
    assert sorted(study.folder.rglob("*")) == before


def test_a_login_node_lists_the_partitions_and_leaves_to_a_node_what_only_that_can_tell(put, monkeypatch, tmp_path):
    put(scontrol=SCONTROL, sbatch="", squeue="", scancel="")
    monkeypatch.setattr(doctor, "read_inventory", lambda: Inventory(problem="no working NVIDIA driver"))
    found = {check.name: check for check in doctor.examine(tmp_path)}
    assert (
        found["partition gpu"].found == "2 of 3 nodes in service; 8 x gpu:h100, 4 x gpu:h100_3g.40gb; jobs up to 4 h."
    )
    assert (found["partition broken"].status, found["partition broken"].data["out_of_service"]) == ("gap", ["c"])
    assert (found["mig"].status, found["mig"].data["cluster"]) == ("ok", ["3g.40gb"])
    assert "--profile slurm" in found["gpus"].remedy
    for name in ("driver", "cuda", "mps", "ncu permission", "gds"):
        assert (found[name].status, "srun" in found[name].remedy) == ("unknown", True)


def test_a_silent_controller_and_a_broken_program_are_gaps(put, monkeypatch):
    put(scontrol="exec /bin/sleep 600", sbatch="", squeue="", scancel="", nsys="echo no libdw >&2; exit 3")
    assert (tools.nsys().status, tools.nsys().found) == ("gap", "nsys exits with code 3: no libdw.")
    monkeypatch.setattr(checks, "TIMEOUT_S", 0.2)
    (check,), found = cluster.slurm_checks()
    assert (check.status, check.found, found) == ("gap", "scontrol did not answer in 0.2 s.", None)


@pytest.mark.cluster
def test_a_real_cluster_and_then_its_absent_controller(slurm, study):
    def report():
        return {check["name"]: check for check in json.loads(study.warpsweep("doctor", "--json"))["checks"]}

    found = report()
    assert found["partition gpu"]["data"]["gres"] == {"gpu:h100": 4}
    assert found["partition members"]["data"]["accounts"] == ["physics", "biology"]
    assert found["mig"]["data"]["cluster"] == ["1g.10gb+me", "3g.40gb"]
    assert "pmi2" in found["mpi"]["data"]["srun"]
    slurm.stop_daemon("slurmctld")
    assert report()["slurm"]["status"] == "gap"


@pytest.mark.parametrize("name", ["cc", "nvcc", "nsys"])
def test_a_real_programs_version_is_read(name):
    need_program(name)
    check = getattr(tools, name)()
    assert (check.status, check.data["version"].count(".") > 0) == ("ok", True), check


@pytest.mark.parametrize(("plugins", "status"), [("pmi2 pmix pmix_v4", "ok"), ("none pmi2", "gap")])
def test_mpi_under_slurm_needs_pmix(put, plugins, status):
    put(mpirun="echo 'mpirun (Open MPI) 4.1.4'", srun=f"echo MPI plugin types are... {plugins} >&2")
    check = tools.mpi()
    assert (check.status, check.data["mpirun"]["version"]) == (status, "4.1.4")


def test_a_node_with_gpus(put, monkeypatch):
    assert devices.gpus(NODE).found == "1 x NVIDIA H100, 1 x NVIDIA H100 MIG 1g.10gb."
    assert (devices.mig(NODE).data["here"], devices.mps(NODE).status) == (["1g.10gb"], "gap")
    put(**{"nvidia-cuda-mps-control": "exit 1"})
    assert devices.mps(NODE).status == "ok"
    old = devices.cuda(devices.Machine(NODE.inventory.model_copy(update={"cuda": "11.4"}), []))
    assert (old.status, "up to 11.4" in old.found) == ("gap", True)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert (devices.gpus(NODE).status, devices.cuda(NODE).status) == ("gap", "gap")


@pytest.mark.parametrize(
    ("setting", "capabilities", "status"),
    [("0", "0", "ok"), ("1", "00000000a80425fb", "gap"), ("1", "000001ffffffffff", "ok"), (None, "0", "unknown")],
)
def test_who_may_read_the_counters(tmp_path, monkeypatch, setting, capabilities, status):
    if setting:
        (tmp_path / "params").write_text(f"ModifyDeviceFiles: 1\nRmProfilingAdminOnly: {setting}\n")
    (tmp_path / "status").write_text(f"CapPrm:\t000001ffffffffff\nCapEff:\t{capabilities}\n")
    monkeypatch.setattr(devices, "_DRIVER_SETTINGS", tmp_path / "params")
    monkeypatch.setattr(devices, "_OWN_STATUS", tmp_path / "status")
    assert devices.ncu_permission(NODE).status == status


def test_files_in_memory_can_be_neither_cold_nor_read_by_gds():
    need("/dev/shm on tmpfs", file_system(Path("/dev/shm")) == "tmpfs")
    with tempfile.TemporaryDirectory(dir="/dev/shm") as name:
        cache, gds = storage.page_cache(Path(name)), storage.gds(NODE, Path(name))
    assert (cache.status, cache.rules_out.partition(" for ")[0]) == ("gap", "`cache: cold`")
    assert (gds.status, "tmpfs" in gds.remedy) == ("gap", True)
    assert storage.page_cache(Path(name)).status == "unknown"


def test_packages_are_those_of_the_workloads_and_must_fit_the_driver(tmp_path, monkeypatch):
    @dataclass
    class Params:
        loader: Literal["plain", "other"] = "plain"

    def needed(params):
        return ["planted", *(["absent_package"] if params["loader"] == "other" else [])]

    workload = sdk.Workload(1, Params, str, gpu_packages=needed)
    monkeypatch.setattr(WORKLOADS, "usable", lambda: [Plugin("w", "w", workload)])
    (tmp_path / "planted.py").write_text("raise SystemExit('It must not be imported.')")
    (tmp_path / "planted_cuda13x-2.0.dist-info").mkdir()
    (tmp_path / "planted_cuda13x-2.0.dist-info/METADATA").write_text("Name: planted-cuda13x\nVersion: 2.0\n")
    monkeypatch.syspath_prepend(tmp_path)
    absent, planted, _ = packages.checks("12.8")
    assert (absent.status, absent.rules_out) == ("gap", "`w` with `loader: other` on a GPU.")
    assert (planted.status, planted.found) == ("gap", "2.0, for CUDA 13, and the driver runs CUDA 12.")
    assert packages.checks("13.0")[1].status == "ok"


def test_a_loaders_package_must_be_there_and_new_enough(tmp_path, monkeypatch):
    wanted = {"own": None, "absent": "absent-package>=1", "old": "planted>=2.1", "new": "planted>=1.9"}
    monkeypatch.setattr(loaders, "LOADERS", {name: LoaderKind(name, "", requirement=wanted[name]) for name in wanted})
    (tmp_path / "planted-2.0rc1.dist-info").mkdir()
    (tmp_path / "planted-2.0rc1.dist-info/METADATA").write_text("Name: planted\nVersion: 2.0rc1\n")
    monkeypatch.syspath_prepend(tmp_path)
    absent, old, new = loaders.checks()
    assert (absent.status, absent.rules_out) == ("gap", "`load` with `loader: absent`.")
    assert "pip install 'absent-package>=1'" in absent.remedy
    assert (old.status, old.found) == ("gap", "2.0rc1, and the loader needs >=2.1.")
    assert (new.name, new.status, new.found) == ("planted", "ok", "2.0rc1")


@pytest.mark.parametrize(("cuda", "status"), [("None", "gap"), ("'12.8'", "ok"), ("'13.0'", "gap")])
def test_torch_says_in_a_file_of_its_own_what_it_is_built_for(tmp_path, monkeypatch, cuda, status):
    (tmp_path / "torch").mkdir()
    (tmp_path / "torch/__init__.py").touch()
    (tmp_path / "torch/version.py").write_text(f"debug = False\ncuda: Optional[str] = {cuda}\nhip = '6.1'\n")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "torch", raising=False)
    monkeypatch.setattr(packages, "users_of_packages", lambda: {"torch": ["`w`"]})
    assert packages.checks("12.4")[0].status == status


@pytest.mark.gpu
def test_a_real_gpu(tmp_path):
    machine = devices.Machine(read_inventory(), [])
    found = [check(machine) for check in (devices.gpus, devices.driver, devices.cuda)]
    found += [check for check in packages.checks(machine.inventory.cuda) if check.name == "cupy"]
    assert [check.status for check in found] == ["ok"] * 4, found
    assert machine.inventory.gpus[0].model in found[0].found
    assert (devices.mps(machine).status == "ok") == bool(shutil.which("nvidia-cuda-mps-control"))
    assert devices.ncu_permission(machine).found
    assert storage.gds(machine, tmp_path).status != "unknown"
    if shutil.which("ncu"):
        assert tools.ncu().data["version"], tools.ncu()
