import errno
import os
import subprocess
import sys

import pytest

from warpsweep import locks

COUNT = """
import errno, fcntl, pathlib, sys, time
from warpsweep.locks import locked
def refuse(*_): raise OSError(errno.ENOSYS, "")
fcntl.lockf, count = refuse, pathlib.Path(sys.argv[1], "count")
with locked(count.with_suffix(".lock"), lambda: None):
    seen = int(count.read_text())
    time.sleep(0.3)
    count.write_text(str(seen + 1))
"""


def fail(*_):
    raise OSError(errno.ENOSYS, "busy")


def test_jobs_take_turns_on_a_file_system_without_locks(tmp_path):
    (tmp_path / "count").write_text("0")
    jobs = [subprocess.Popen([sys.executable, "-c", COUNT, tmp_path]) for _ in range(3)]
    assert [job.wait() for job in jobs] == [0] * 3
    assert (tmp_path / "count").read_text() == "3"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["count", "count.lock"]


@pytest.mark.parametrize("option", ["noflock", "localflock"])
def test_the_lease_of_another_node_holds_until_it_is_no_longer_renewed(tmp_path, monkeypatch, option):
    (tmp_path / "mounts").write_text(f"/dev/a / ext4 rw 0 0\nmds:/fs {tmp_path} lustre rw,{option} 0 0\n")
    monkeypatch.setattr(locks, "_MOUNTS", tmp_path / "mounts")
    if option == "noflock":
        monkeypatch.setattr(locks.fcntl, "lockf", fail)
    token = tmp_path / ".a.lease" / "another-node 1 ab"
    token.parent.mkdir()
    token.touch()
    with pytest.raises(OSError, match="busy"), locks.locked(tmp_path / "a", fail):
        pass
    os.utime(token, (token.stat().st_mtime - locks.LEASE_S - 1,) * 2)
    with locks.locked(tmp_path / "a", fail):
        assert not token.exists()
