import os
import random
import signal
import time
from collections import Counter
from contextlib import suppress

import psutil
import pytest
from support.tools import is_alive, wait_for

BLOCKING = """
    sweeps:
      a:
        shell: |
          echo $$ >> started
          if [ "$(wc -l < started)" = 3 ]; then (setsid sleep 300 & echo $! >> started); sleep 300; fi
        repeats: 4
        warmup: 0
"""


def test_ctrl_c_keeps_the_finished_runs_and_leaves_no_process(study):
    process = study.configure(BLOCKING).start("snakemake", "--cores", "1")
    wait_for(lambda: len(study.lines("started")) == 4)

    assert "2 of 4  1 pending" in study.warpsweep("status")
    study.warpsweep("report")
    assert "2 of 4 runs are done" in study.report
    assert f"another run is using {study.results} (process {process.pid}" in study.run(exits=2)
    (study.results / "report.html").unlink()

    os.killpg(process.pid, signal.SIGINT)
    assert "Error" not in study.finish(process, exits=130)
    assert not any(map(is_alive, study.lines("started")))
    assert "2 of 4 runs are done" in study.report
    study.run()
    assert [record["status"] for record in study.records()] == ["ok"] * 4


def test_kill_stops_a_run_as_ctrl_c_does(study):
    # Snakemake would take a folder of this name for a profile.
    (study.folder / "default").mkdir()
    process = study.configure(BLOCKING).start("warpsweep", "run")
    wait_for(lambda: len(study.lines("started")) == 4)
    process.terminate()
    assert "Error" not in study.finish(process, exits=143)
    assert not any(map(is_alive, study.lines("started")))
    assert "2 of 4 runs are done" in study.report


@pytest.mark.slow
def test_killed_at_20_random_moments(study):
    points, repeats, kills = 4, 60, 20
    study.configure(f"""
        sweeps:
          a: {{shell: 'echo $n >> count; sleep 0.04', grid: {{n: [1, 2, 3, 4]}}}}
        defaults: {{repeats: {repeats}, warmup: 0, points_per_job: 2}}
    """)
    chance, saved = random.Random(9), {}

    def check_saved():
        now = {(series, record.name): record for series, record in study.stored()}
        assert {key: now.get(key) for key in saved} == saved
        saved.update(now)

    for kill in range(kills):
        process, before = study.start("snakemake", "--cores", "1"), len(study.lines("count"))
        # Some kills fall into start-up and planning, most into measuring, and the last into the report.
        if kill >= kills - 2:
            wait_for(lambda: (study.results / "jobs/report.log").exists() or process.poll() is not None, 180)  # noqa: B023
            (study.results / "jobs/report.log").unlink(missing_ok=True)
        elif kill % 4:
            wait_for(lambda: len(study.lines("count")) > before or process.poll() is not None)  # noqa: B023
        time.sleep(chance.uniform(0, 0.4 if kill % 4 else 2))
        with suppress(psutil.NoSuchProcess):
            snakemake = psutil.Process(process.pid)
            # Snakemake alone, as the memory killer does it, or with all that it started, as a power cut does.
            for victim in [snakemake, *(snakemake.children(recursive=True) if chance.random() < 0.5 else [])]:
                with suppress(psutil.NoSuchProcess):
                    victim.kill()
        assert process.wait() in (0, -signal.SIGKILL), process.stdout.read()
        check_saved()
    study.run()
    check_saved()
    # Not the summary's count: that leaves out an invocation's runs if a busy machine has made them surely slower.
    timed = Counter(row["n"] for row in study.table("sweeps/a/timings.tsv", metric="wall_s", status="ok"))
    assert (study.by("n"), timed) == (dict.fromkeys("1234", "ok"), dict.fromkeys("1234", repeats))
    assert len(saved) == points * repeats
    assert points * repeats <= len(study.lines("count")) <= points * repeats + kills
