"""Each test drives a Supervisor in a process of its own, since a Supervisor owns all of a process's children."""

import json
import subprocess
import sys
from unittest import mock

import pytest
from support.tools import is_alive, wait_for

from warpsweep import masking
from warpsweep.runner.process.log import HEAD_BYTES, TAIL_BYTES, CappedLog, whole_output

DRIVER = """
import dataclasses, json, os, pathlib, sys
from warpsweep.runner.process.supervisor import Supervisor
outcome = Supervisor().run(sys.argv[2:], os.environ, pathlib.Path("log"), float(sys.argv[1]))
print(json.dumps(dataclasses.asdict(outcome) | {"failure": outcome.failure}))
"""


def start(folder, *words, limit_s=60):
    return subprocess.Popen(
        [sys.executable, "-c", DRIVER, str(limit_s), *words], cwd=folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    )


def supervise(folder, script, **options):
    with start(folder, "bash", "-c", script, **options) as driver:
        return json.loads(driver.stdout.read())


def survivors(folder):
    pids = (folder / "pids").read_text().split()
    assert pids
    return list(filter(is_alive, pids))


def test_a_timeout_ends_the_whole_tree_though_it_ignores_sigterm(tmp_path):
    script = "trap '' TERM; (setsid sleep 300 & echo $! >> pids); sleep 300 & echo $! $$ >> pids; wait"
    assert supervise(tmp_path, script, limit_s=1)["timed_out_after_s"] == 1
    assert survivors(tmp_path) == []


def test_a_daemon_is_ended_and_is_no_part_of_the_time(tmp_path):
    outcome = supervise(tmp_path, "(setsid sleep 300 & echo $! > pids); sleep 0.05")
    assert (outcome["failure"], outcome["left_running"]) == (None, 1)
    assert 0.05 <= outcome["wall_s"] < 60
    assert survivors(tmp_path) == []


def test_the_program_ends_when_the_supervisor_is_killed(tmp_path):
    with start(tmp_path, "bash", "-c", "sleep 0.2; sleep 300 & echo $! $$ > next; mv next pids; wait") as driver:
        wait_for((tmp_path / "pids").exists)
        driver.kill()
    wait_for(lambda: survivors(tmp_path) == [])


def test_standard_input_is_empty(tmp_path):
    assert supervise(tmp_path, "cat; echo went on")["failure"] is None
    assert (tmp_path / "log").read_text() == "went on\n"


def test_the_log_can_be_followed_while_the_program_runs(tmp_path):
    assert supervise(tmp_path, "echo early; until grep -qs early log; do sleep 0.1; done")["failure"] is None


@pytest.mark.parametrize("place", [10, HEAD_BYTES - 10, 2 * HEAD_BYTES - 10, 4 * HEAD_BYTES])
def test_no_part_of_a_secret_survives_a_cut_and_none_is_masked_while_the_program_writes(tmp_path, place):
    masking.remember([secret := "plantedSecretOfFortyLettersAndDigits1234"])
    output = bytearray(b" " * 5 * HEAD_BYTES)
    output[place : place + len(secret)] = secret.encode()
    log = CappedLog(tmp_path / "log", tmp_path / "overflow")
    with mock.patch.object(masking.StreamMasker, "feed", side_effect=AssertionError):
        for start in range(0, len(output), 2**16):
            log.write(bytes(output[start : start + 2**16]))
    log.close()
    assert not [word for word in (tmp_path / "log").read_text().split() if len(word) > 3 and word in secret]
    assert whole_output(tmp_path / "log", tmp_path / "overflow").split() == [masking.mask(secret).encode()]


def test_a_gigabyte_of_output_keeps_its_start_and_its_end(tmp_path):
    outcome = supervise(tmp_path, r"echo first; yes $'\xff\xfe noise' | head -c 1G; echo; echo last")
    log = (tmp_path / "log").read_bytes()
    assert log.startswith(b"first\n")
    assert log.endswith(b"last\n")
    assert b"left out here" in log
    assert len(log) < HEAD_BYTES + TAIL_BYTES + 200
    assert outcome["omitted_bytes"] == 2**30 + 12 - HEAD_BYTES - TAIL_BYTES


@pytest.mark.parametrize(
    ("words", "failure"),
    [
        (["sh", "-c", "exit 3"], "exited with code 3"),
        (["sh", "-c", "kill -SEGV $$"], "was ended by signal 11 (Segmentation fault)"),
        (["no-such-program"], "could not start: no-such-program: No such file or directory"),
    ],
)
def test_failures_are_told_apart(tmp_path, words, failure):
    with start(tmp_path, *words) as driver:
        assert json.loads(driver.stdout.read())["failure"] == failure


def test_a_spared_child_hides_no_other_whichever_thread_has_started_it():
    script = """if True:
        import subprocess
        from concurrent.futures import ThreadPoolExecutor
        from warpsweep.runner.process.descendants import descendants, spared
        kept = subprocess.Popen(["cat"], stdin=subprocess.PIPE)
        spared.add(kept.pid)
        assert descendants() == []
        with ThreadPoolExecutor(1) as thread:
            other = thread.submit(subprocess.Popen, ["cat"], stdin=subprocess.PIPE).result()
            assert [found.pid for found in descendants()] == [other.pid]
        assert [found.pid for found in descendants()] == [other.pid]
    """
    subprocess.run([sys.executable, "-c", script], check=True)
