import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from support.tools import need

from warpsweep.provenance.watching import listener
from warpsweep.provenance.watching.access_logs import file_use_in, why_disturbed

AS_A_RANK = [sys.executable, "-I", "-S", listener.__file__]


def test_it_sees_a_name_that_is_only_worked_out_at_run_time(listened):
    listened.write({"a/7.dat": ""})
    script = "import os; os.open(f'{3 + 4}.dat', os.O_RDONLY, dir_fd=os.open('a', os.O_RDONLY))"
    assert str(listened.folder / "a/7.dat") in listened.watch(f'python -S -c "{script}" & wait').read


def test_an_edit_from_outside_is_told_from_a_write_of_the_program(listened):
    listened.write({"lib.py": "", "out": ""})
    watch = listener.Listener()
    listened.shell("cat lib.py out; echo 1 > out", preexec_fn=watch.install)
    listened.write({"lib.py": "1"})
    seen = file_use_in(watch.finish())
    assert (seen.edited, seen.written) == ({str(listened.folder / "lib.py")}, {str(listened.folder / "out")})


def test_where_the_kernel_refuses_a_listener_the_program_runs_and_the_reason_is_known(listened):
    """A process can have only one listener."""
    outer = listener.Listener()
    script = f"import runpy; print(runpy.run_path({listener.__file__!r})['why_unavailable']())"
    said = subprocess.check_output([sys.executable, "-S", "-c", script], preexec_fn=outer.install, text=True)
    ran = subprocess.check_output([*AS_A_RANK, listened.folder / "access_log", "echo", "ran"], preexec_fn=outer.install)
    outer.finish()
    assert (said, ran) == ("the kernel refused a seccomp listener (Device or resource busy)\n", b"ran\n")


@pytest.mark.parametrize(("script", "code"), [("exit 3", 3), ("kill -SEGV $$", -signal.SIGSEGV)])
def test_a_rank_ends_as_its_program_does(listened, script, code):
    access_log = listened.folder / "access_log"
    assert subprocess.call([*AS_A_RANK, access_log, "/bin/sh", "-c", script], cwd=listened.folder) == code
    assert json.loads(access_log.read_text())["executed"] == ["/bin/sh"]


def test_it_needs_no_root_and_notices_that_it_has_blocked_a_setuid_helper(listened):
    need(
        "root, to become another user, and the system's Python", os.geteuid() == 0 and Path("/usr/bin/python3").exists()
    )
    with tempfile.TemporaryDirectory() as name:
        (folder := Path(name)).chmod(0o777)
        shutil.copy(listener.__file__, folder)
        Path(shutil.copy("/bin/true", folder / "helper")).chmod(0o4755)
        access_logs = []
        for program in ("/bin/true", "./helper"):
            argv = ["/usr/bin/python3", "-I", "listener.py", "access_log", program]
            subprocess.run(argv, cwd=folder, user=65534, check=True)
            access_logs.append(json.loads((folder / "access_log").read_text()))
    assert any("libc" in path for path in access_logs[0]["read"])
    assert [why_disturbed([access_log], [], None) for access_log in access_logs] == [None, "helper needs privileges"]


def test_a_program_that_hands_its_work_to_a_daemon_is_said_to_be_unwatched(listened):
    listened.write({"bin/docker": "#!/bin/sh\n"})
    (sentence,) = listened.watch("docker run").unwatched
    assert "docker starts processes elsewhere" in sentence
