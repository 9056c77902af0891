import pytest
from support.tools import wait_for

pytestmark = pytest.mark.cluster

# The sixth screening run blocks for as long as the file `gate` exists.
CONFIG = """
    slurm: {partition: cpu}
    sweeps:
      s:
        shell: |
          echo "$WARPSWEEP_RUN_KIND $a $b" >> started
          if [ "$(wc -l < started)" = 6 ]; then while [ -e gate ]; do sleep 0.1; done; fi
          echo "ms=$(( 10 + (a - 3) * (a - 3) + b ))"
        params: {gpus: 0}
        grid: {a: [1, 2, 3, 4], b: [1, 2, 3]}
        metrics: {ms: {pattern: 'ms=(\\S+)', unit: ms}}
        ignore: [started, gate]
        repeats: 2
        warmup: 0
        tune: {budget: 12, confirm: 2}
"""


def test_a_search_that_is_killed_halfway_goes_on_in_one_job_and_measures_no_point_twice(study, slurm):
    study.configure(CONFIG).write("gate", "")
    process = study.start("snakemake", "--profile", "slurm")
    wait_for(lambda: len(study.lines("started")) == 6)
    assert "6 of 12 candidates tried" in study.warpsweep("status")
    slurm.call("scontrol", "update", f"JobId={slurm.running()[0]}", "EndTime=now+2")
    assert "reached its time limit. Its work goes on in a new job" in study.finish(process)
    started = study.lines("started")
    # The run that was cut off comes first again. It alone has started twice.
    assert started[5] == started[6]
    assert (len(set(started[:13])), len(started), len(slurm.jobs())) == (12, 13 + 2 * 2 + 2, 2)
    assert [len(study.records(kind)) for kind in ("screen", "confirm", "timed")] == [12, 4, 2]
    assert [(row["a"], row["b"], row["runs"]) for row in study.table("sweeps/s/best.tsv")] == [("3", "1", "2")]
    assert "Nothing to measure" in study.warpsweep("plan")
