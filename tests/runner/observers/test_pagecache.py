import ctypes
import mmap
import os
import subprocess
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import pytest
from support.study import Study
from support.tools import need

from warpsweep.hardware import filesystems, memory
from warpsweep.hardware.selection import UnavailableError
from warpsweep.runner.clock import JobClock, OutOfTimeError
from warpsweep.runner.observers.page_cache import all_nodes, control, residency

SIZE = 16 * 2**20
NOBODY = 65534


@pytest.fixture
def file():
    # /var/tmp, since /tmp is often in memory.
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        path = Path(folder, "input.bin")
        need("a local disk", filesystems.file_system(path) in filesystems.PLAIN)
        path.parent.chmod(0o755)
        path.write_bytes(os.urandom(SIZE))
        path.chmod(0o644)
        yield path


def bytes_from_disk(path):
    def counter():
        return int(Path("/proc/self/io").read_text().partition("\nread_bytes:")[2].split()[0])

    before = counter()
    path.read_bytes()
    return counter() - before


def prepare_and_read(state, path):
    evidence = control.prepare(state, [str(path)])
    return evidence.verdict, bytes_from_disk(path) >= SIZE


def test_a_file_that_was_just_written_becomes_cold_and_then_warm(file):
    assert prepare_and_read("cold", file) == ("verified", True)
    control.prepare("cold", [str(file.parent)])
    assert control.prepare("warm", [f"{file.parent}/*.bin"]).data == {"files": 1, "bytes": SIZE, "cached_bytes": SIZE}
    assert bytes_from_disk(file) == 0


def become_nobody():
    os.setgid(NOBODY)
    os.setuid(NOBODY)
    ctypes.CDLL(None).prctl(4, 1, 0, 0, 0)  # Dumpable again, as after a login: /proc/self/io needs it.


def as_another_user(*call):
    need("root, to become another user", os.geteuid() == 0)
    with ProcessPoolExecutor(1, get_context("fork"), initializer=become_nobody) as pool:
        return pool.submit(*call).result()


def test_another_users_read_only_file(file):
    assert as_another_user(prepare_and_read, "cold", file) == ("verified", True)
    assert as_another_user(prepare_and_read, "warm", file) == ("verified", False)


@pytest.mark.parametrize("by_owner", [True, False])
def test_a_file_that_a_process_maps_is_not_cold(file, by_owner):
    with file.open("rb") as opened, mmap.mmap(opened.fileno(), 0, access=mmap.ACCESS_READ) as mapped:
        mapped.read()
        call = (control.prepare, "cold", [str(file)])
        evidence = call[0](*call[1:]) if by_owner else as_another_user(*call)
    assert evidence.verdict == "contradicted"
    assert "100% of the bytes stayed" in evidence.detail


def test_the_process_that_maps_a_file_is_named(file):
    with file.open("rb") as opened, mmap.mmap(opened.fileno(), 0, access=mmap.ACCESS_READ) as mapped:
        mapped.read()
        assert f"(process {os.getpid()}) has {file} mapped" in control.prepare("cold", [str(file)]).detail


@pytest.mark.parametrize(
    ("system", "meaning"), [("lustre", "storage servers"), ("gpfs", "pagepool"), ("nfs4", "the server"), ("zfs", "ARC")]
)
def test_cold_is_unverified_where_other_caches_exist(file, monkeypatch, system, meaning):
    monkeypatch.setattr(filesystems, "read_mounts", lambda: [(Path("/"), "ext4"), (file.parent.resolve(), system)])
    evidence = control.prepare("cold", [str(file)])
    assert (evidence.verdict, evidence.data["cached_bytes"]) == ("unverified", None)
    assert meaning in evidence.detail


@pytest.mark.parametrize(("system", "reads", "verdict"), [("ext4", 2, "verified"), ("gpfs", 1, "unverified")])
def test_a_file_that_left_the_cache_whole_is_read_again_unless_it_has_another_cache(
    file, monkeypatch, system, reads, verdict
):
    monkeypatch.setattr(filesystems, "read_mounts", lambda: [(Path("/"), system)])
    read, calls = residency.read, []

    def read_and_lose_the_first(paths):
        read(paths)
        calls.append(paths)
        if len(calls) == 1:
            residency.evict(file)

    monkeypatch.setattr(residency, "read", read_and_lose_the_first)
    assert (control.prepare("warm", [str(file)]).verdict, len(calls)) == (verdict, reads)


def test_each_file_has_its_own_file_system(file):
    need("/dev/shm on tmpfs", filesystems.file_system(Path("/dev/shm")) == "tmpfs")
    with tempfile.NamedTemporaryFile(dir="/dev/shm", buffering=0) as in_memory:
        in_memory.write(b"x")
        (file.parent / "link").symlink_to(in_memory.name)
        (file.parent / "other").write_text("x")
        on_disk = filesystems.file_system(file)
        assert [found.system for found in control.files_of([str(file.parent)])] == [on_disk, "tmpfs", on_disk]


def test_a_file_with_several_names_counts_once(file):
    (file.parent / "deep/er").mkdir(parents=True)
    (file.parent / "deep/er/link.bin").symlink_to(file)
    (file.parent / "deep/er/own.bin").write_bytes(b"x" * 5000)
    (file.parent / "deep/empty.bin").touch()
    for entry in (str(file.parent), f"{file.parent}/**/*.bin"):
        assert control.prepare("cold", [entry]).data == {"files": 2, "bytes": SIZE + 5000, "cached_bytes": 0}


@pytest.mark.parametrize(
    ("membership", "limit_file"),
    [("0::/slurm/job/step", "slurm/memory.max"), ("4:memory:/job", "memory/job/memory.limit_in_bytes")],
)
def test_a_file_beyond_the_jobs_memory_cannot_be_warm(file, tmp_path, monkeypatch, membership, limit_file):
    (tmp_path / "cgroup").write_text(f"9:cpu:/other\n{membership}\n")
    (tmp_path / limit_file).parent.mkdir(parents=True)
    (tmp_path / limit_file).write_text(f"{SIZE // 2}\n")
    (tmp_path / "memory.max").write_text("max\n")
    monkeypatch.setattr(memory, "_CGROUPS", tmp_path)
    monkeypatch.setattr(memory, "_MEMBERSHIP", tmp_path / "cgroup")
    with pytest.raises(UnavailableError, match="16 MiB of files cannot be warm in the job's 8 MiB"):
        control.prepare("warm", [str(file)])
    assert control.prepare("cold", [str(file)]).verdict == "verified"


def test_what_another_process_does_during_the_run_takes_the_verdict_back(file):
    def reviewed(state, meanwhile, own_bytes):
        evidence = control.prepare(state, [str(file)])
        meanwhile()
        control.review(evidence, state, [str(file)], own_bytes)
        return evidence.verdict

    assert reviewed("cold", file.read_bytes, own_bytes=SIZE) == "verified"
    assert reviewed("cold", lambda: None, own_bytes=0) == "verified"
    assert reviewed("cold", file.read_bytes, own_bytes=0) == "unverified"
    assert reviewed("warm", lambda: residency.evict(file), own_bytes=0) == "unverified"


@pytest.mark.slow
def test_two_jobs_on_one_node_take_turns_with_a_file(study, file, tmp_path):
    other = Study(tmp_path / "other", tmp_path / "other")
    for own, state in ((study, "cold"), (other, "warm")):
        # The first run of each waits until both jobs are up. mkdir fails if the other's run is under way.
        own.configure(f"""
            sweeps:
              a:
                before: {{shell: 'touch {tmp_path}/{state}; until [ -e {tmp_path}/cold -a -e {tmp_path}/warm ]; do sleep 0.05; done'}}
                shell: mkdir {tmp_path}/busy; cksum {file}; sleep 0.3; rmdir {tmp_path}/busy
                files: [{file}]
                params: {{cache: {state}}}
                repeats: 3
        """)
    try:
        started = other.start("snakemake", "--cores", "1")
        study.measure()
        other.finish(started)
    finally:
        other.end_all()
    assert [run["evidence"][0]["verdict"] for run in study.records()] == ["verified"] * 3
    assert len(other.records()) == 3


def test_waiting_for_the_lock_ends_and_is_not_held_against_the_run(file, monkeypatch):
    monkeypatch.setattr(all_nodes, "PATIENCE_S", 0.1)
    with all_nodes.lock_on_files([str(file)], first := JobClock(60)) as has_lock:
        assert (has_lock, first.is_fresh) == (True, True)
        with all_nodes.lock_on_files([str(file)], second := JobClock(60)) as has_lock:
            assert (has_lock, second.is_fresh) == (False, False)
        with pytest.raises(OutOfTimeError), all_nodes.lock_on_files([str(file)], JobClock(0)):
            pass
    with all_nodes.lock_on_files([str(file)], JobClock(60)) as has_lock:
        assert has_lock


def test_a_sites_command_drops_caches_before_each_cold_run_and_its_failure_fails_the_point(study, file):
    study.write(
        "drop", "#!/bin/sh\necho $1 >> dropped\n[ $1 = allowed ] || { echo a password is required; exit 1; }"
    ).chmod(0o755)
    study.configure(f"""
        defaults: {{repeats: 2, warmup: 0, drop_caches: ./drop allowed}}
        sweeps:
          works: {{command: cksum {file}, files: [{file}], grid: {{cache: [cold, warm]}}}}
          fails: {{command: touch measured, params: {{cache: cold}}, drop_caches: ./drop refused}}
          unchecked: {{command: "true", params: {{cache: cold}}}}
    """).measure(exits=1)
    assert [row["status"] for row in study.table()] == ["ok", "ok", "failed", "ok"]
    assert study.lines("dropped").count("allowed") == 4
    assert not (study.folder / "measured").exists()
    assert "'drop_caches' exited with code 1" in study.table(sweep="fails")[0]["reason"]
    assert "a password is required" in study.report
    assert "cache: cold is unverified. The point has no files" in study.report


@pytest.mark.parametrize("may_write", [True, False])
def test_the_systems_drop_is_written_directly_or_through_sudo(study, tmp_path, may_write):
    plan = study.configure("sweeps: {a: {command: 'true', params: {cache: cold}, drop_caches: system}}").plan()
    (member,) = plan.batches[0].members
    switch = tmp_path / "switch"
    # This machine's own cache is not ours to drop, nor its disks to flush.
    script = member.task.inputs.drop_caches.shell.replace("/proc/sys/vm/drop_caches", str(switch))
    assert "/proc" not in script
    if may_write:
        switch.touch()
    stand_ins = 'sync() { :; }; sudo() { echo "sudo $*" >&2; return 1; }\n'
    done = subprocess.run(["bash", "-e", "-o", "pipefail", "-c", stand_ins + script], capture_output=True, text=True)
    if may_write:
        assert (done.returncode, switch.read_text()) == (0, "3\n")
    else:
        assert (done.returncode, done.stderr) == (1, f"sudo -n tee {switch}\n")


def test_in_a_sweep_each_run_has_its_state_and_its_evidence(study, file):
    with tempfile.NamedTemporaryFile(dir="/dev/shm") as in_memory:
        in_memory.write(b"x" * 9999)
        in_memory.flush()
        study.configure(f"""
            defaults: {{repeats: 3}}
            sweeps:
              disk: {{command: cksum {file}, files: [{file}], grid: {{cache: [cold, warm]}}}}
              memory: {{command: "true", files: [{in_memory.name}], params: {{cache: cold}}}}
        """).measure(exits=1)
    assert [row["status"] for row in study.table()] == ["ok", "ok", "invalid"]
    assert study.table(sweep="memory")[0]["median"] == ""
    assert "is on tmpfs" in study.report
    seen = [
        (evidence["label"], evidence["data"]["program_read_bytes"] >= SIZE)
        for run in study.records()
        for evidence in run["evidence"]
    ]
    assert sorted(seen) == [("cache: cold", True)] * 3 + [("cache: warm", False)] * 3
