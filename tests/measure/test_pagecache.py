import ctypes
import mmap
import os
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import pytest
from support.tools import need

from warpsweep.measure import pagecache

SIZE = 16 * 2**20
NOBODY = 65534


@pytest.fixture
def file():
    # /var/tmp, since /tmp is often in memory.
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        path = Path(folder, "input.bin")
        need("a local disk", pagecache.file_system(path, pagecache.read_mounts()) in pagecache.PLAIN_FILE_SYSTEMS)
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
    evidence = pagecache.prepare(state, [str(path)])
    return evidence.verdict, bytes_from_disk(path) >= SIZE


def test_a_file_that_was_just_written_becomes_cold_and_then_warm(file):
    assert prepare_and_read("cold", file) == ("verified", True)
    pagecache.prepare("cold", [str(file.parent)])
    assert pagecache.prepare("warm", [f"{file.parent}/*.bin"]).data == {"files": 1, "bytes": SIZE, "cached_bytes": SIZE}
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
        call = (pagecache.prepare, "cold", [str(file)])
        evidence = call[0](*call[1:]) if by_owner else as_another_user(*call)
    assert evidence.verdict == "contradicted"
    assert "100% of the bytes stayed" in evidence.detail


@pytest.mark.parametrize("system", ["lustre", "gpfs", "nfs4", "zfs"])
def test_cold_is_unverified_where_other_caches_exist(file, monkeypatch, system):
    monkeypatch.setattr(pagecache, "read_mounts", lambda: [(Path("/"), "ext4"), (file.parent.resolve(), system)])
    evidence = pagecache.prepare("cold", [str(file)])
    assert (evidence.verdict, evidence.data["cached_bytes"]) == ("unverified", None)
    assert system in evidence.detail


def test_in_a_sweep_each_run_has_its_state_and_its_evidence(study, file):
    with tempfile.NamedTemporaryFile(dir="/dev/shm") as in_memory:
        in_memory.write(b"x" * 9999)
        in_memory.flush()
        study.configure(f"""
            defaults: {{repeats: 3}}
            sweeps:
              disk: {{command: cksum {file}, files: [{file}], grid: {{cache: [cold, warm]}}}}
              memory: {{command: "true", files: [{in_memory.name}], params: {{cache: cold}}}}
        """).run(exits=1)
    assert [row["status"] for row in study.table()] == ["ok", "ok", "invalid"]
    assert study.table(sweep="memory")[0]["median"] == ""
    assert "is on tmpfs" in study.report
    seen = [
        (one["label"], one["data"]["program_read_bytes"] >= SIZE) for run in study.records() for one in run["evidence"]
    ]
    assert sorted(seen) == [("cache: cold", True)] * 3 + [("cache: warm", False)] * 3
