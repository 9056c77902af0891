"""MPS on a real GPU. Without one, stand-ins for the daemon and nvidia-smi test how evidence is judged."""

import os
import signal
import sys

import psutil
import pytest
from support.tools import is_alive, need_program, wait_for

from warpsweep.hardware.gpus import read_inventory

CLIENT = """
    import os, sys, cupy
    cupy.cuda.runtime.free(0)
    print("multiprocessors", cupy.cuda.Device().attributes["MultiProcessorCount"])
    print("free", cupy.cuda.runtime.memGetInfo()[0])
"""
STAND_IN = f"""#!{sys.executable}
import os, pathlib, signal, sys, time
folder = pathlib.Path(os.environ["CUDA_MPS_PIPE_DIRECTORY"])
if sys.argv[1:] == ["-d"]:
    if os.fork() == 0:
        os.setsid()
        print(os.getpid(), file=open("daemons", "a"), flush=True)
        (folder / "control.log").touch()
        time.sleep(600)
elif not (folder / "control.log").exists():
    sys.exit("Cannot find MPS control daemon process")
elif input() == "get_server_list" and (folder / "control.log").read_text():
    print(4242)
"""
CONNECT = 'echo "[Control 1] NEW CLIENT $$ from user 0" >> "$CUDA_MPS_LOG_DIRECTORY/control.log"'


def mps_processes_of(study):
    folder = str(study.folder)
    found = psutil.process_iter(["name", "cwd"])
    return [
        process
        for process in found
        if process.info["name"].startswith("nvidia-cuda-mps") and process.info["cwd"] == folder
    ]


@pytest.mark.gpu
def test_shares_are_real_and_a_client_that_misses_the_daemon_is_invalid(study):
    need_program("nvidia-cuda-mps-control")
    study.write("client.py", CLIENT)
    study.configure(r"""
        defaults: {repeats: 1, warmup: 0}
        sweeps:
          shares:
            command: "{python} client.py"
            grid: {mps: [off, on, 25%]}
            include: [{mps: 50%, gpu_memory: 4GiB, clients: 2}]
            metrics: {multiprocessors: 'multiprocessors (\d+)', free: 'free (\d+)'}
          astray:
            command: "env -u CUDA_MPS_PIPE_DIRECTORY {python} client.py"
            params: {mps: on}
    """).measure(exits=1)
    got = {(row["mps"], row["metric"]): float(row["median"]) for row in study.table(sweep="shares")}
    assert got["off", "multiprocessors"] == got["on", "multiprocessors"]
    assert got["25%", "multiprocessors"] == pytest.approx(got["on", "multiprocessors"] / 4, abs=8)
    assert got["25%", "free"] <= read_inventory().gpus[0].memory_bytes / 4 < got["on", "free"]
    assert got["50%", "free"] <= 4 * 2**30
    good = [record for record in study.records() if record["status"] == "ok"]
    assert {evidence["verdict"] for record in good for evidence in record["evidence"]} == {"verified"}
    (astray,) = study.table(sweep="astray")
    assert (astray["status"], astray["reason"]) == ("invalid", "Not under MPS: 0 of 1 programs reached the daemon.")
    assert not any("MIG" in row["gpu_model"] for row in study.table())
    assert mps_processes_of(study) == []


@pytest.fixture
def pretending(study):
    if read_inventory().gpus:
        pytest.skip("the stand-ins are for machines without a GPU")
    study.write("bin/nvidia-cuda-mps-control", STAND_IN).chmod(0o755)
    study.write("bin/nvidia-smi", "#!/bin/sh\necho 'GPU 0: Stand-in (UUID: GPU-1)'").chmod(0o755)
    study.environment["PATH"] = f"{study.folder / 'bin'}:{study.environment['PATH']}"
    return study


def test_the_daemon_is_private_and_its_log_is_the_witness(pretending):
    study = pretending
    study.write(
        "connect.sh", CONNECT + '\necho "$CUDA_MPS_ACTIVE_THREAD_PERCENTAGE $CUDA_MPS_PINNED_DEVICE_MEM_LIMIT" >> got'
    )
    study.configure("""
        defaults: {repeats: 1, warmup: 0}
        sweeps:
          s:
            params: {mps: 25%, gpu_memory: 1GiB, clients: 2}
            cases:
              all: bash connect.sh
              one: {shell: '[ $WARPSWEEP_CLIENT = 1 ] || bash connect.sh'}
              none: "true"
    """).measure(exits=1)
    assert study.by("case", "reason") == {
        "all": "",
        "one": "Not under MPS: 1 of 2 programs reached the daemon.",
        "none": "Not under MPS: 0 of 2 programs reached the daemon.",
    }
    assert set(study.lines("got")) == {"25 0=1024M"}
    assert "The MPS share of 25% is unverified" in study.report
    assert len(study.lines("daemons")) == 3
    assert not any(map(is_alive, study.lines("daemons")))


def interrupt_a_point_with_mps_and_a_service(study, ending, *arguments):
    study.configure("""
        slurm: {partition: gpu}
        sweeps:
          s:
            shell: echo $$ >> daemons; touch running; sleep 300
            service: {shell: 'trap "" INT; echo $$ >> daemons; echo up; sleep 300', ready: up}
            params: {mps: on}
    """)
    process = study.start("snakemake", *arguments)
    wait_for((study.folder / "running").exists)
    os.killpg(process.pid, signal.Signals[ending])
    process.wait()
    assert len(study.lines("daemons")) == 3
    wait_for(lambda: not any(map(is_alive, study.lines("daemons"))))


@pytest.mark.parametrize("ending", ["SIGINT", "SIGKILL"])
def test_no_daemon_and_no_server_outlives_an_interruption(pretending, ending):
    interrupt_a_point_with_mps_and_a_service(pretending, ending, "--cores", "1")


@pytest.mark.cluster
def test_no_daemon_and_no_server_outlives_ctrl_c_under_slurm(pretending, slurm):
    pretending.write("bin/nvidia-smi", "#!/bin/sh\necho 'GPU 0: Stand-in H100 (UUID: GPU-1)'")
    interrupt_a_point_with_mps_and_a_service(pretending, "SIGINT", "--profile", "slurm")
    wait_for(lambda: [job["JobState"] for job in slurm.jobs()] == ["CANCELLED"])


def test_off_is_not_the_same_as_unset_and_no_variable_goes_behind_the_label(study):
    study.configure("""
        sweeps:
          unset: {command: "true"}
          isolated: {command: "true", params: {mps: off}}
          both: {command: "true", params: {mps: off, env.CUDA_MPS_ACTIVE_THREAD_PERCENTAGE: 25}}
    """)
    unset, isolated, both = (sweep.points[0] for sweep in study.plan().study.sweeps)
    assert (unset.id == isolated.id, unset.revision == isolated.revision) == (True, False)
    assert "sets the CUDA_MPS_ variables itself" in both.skip_reason


def test_without_the_daemon_or_a_gpu_the_point_is_skipped(pretending):
    (pretending.folder / "bin/nvidia-cuda-mps-control").unlink()
    pretending.configure("sweeps: {s: {command: 'true', grid: {mps: [OFF, On], gpus: [0, 1]}, repeats: 1}}").measure()
    reasons = {(row["mps"], row["gpus"]): row["reason"] for row in pretending.table(status="skipped")}
    assert reasons == {
        ("on", "0"): "A point with gpus: 0 cannot have 'mps'.",
        ("on", "1"): "MPS needs nvidia-cuda-mps-control, which is not on the node's PATH.",
    }
