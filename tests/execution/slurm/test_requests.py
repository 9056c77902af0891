import json

import pytest

pytestmark = pytest.mark.cluster


@pytest.mark.smoke
def test_each_job_gets_its_points_own_hardware(study, slurm):
    study.configure("""
        slurm:
          partition: gpu
          gpu_types:
            a100: {gres: a100-80gb, partition: mixed}
            1g.10gb+me: {partition: mixed}
            3g.40gb: {partition: mixed}
            2g.20gb: {gres: slice, partition: mixed}
        setup: ['scontrol --details show job $SLURM_JOB_ID | grep -o " GRES=[^(]*" > granted-$SLURM_JOB_ID']
        defaults: {repeats: 2, warmup: 0}
        sweeps:
          gpus:
            command: "true"
            cases:
              one: {command: "printenv CUDA_VISIBLE_DEVICES"}
              two: {params: {gpus: 2}}
              sixteen: {params: {gpus: 16}}
              a100: {params: {gpus: 2, gpu_type: a100, memory: 3GiB, cpus: 3}}
              media: {params: {mig: 1g.10gb+me}}
              half: {params: {mig: 3g.40gb}}
              renamed: {params: {mig: 2g.20gb}}
              absent: {params: {mig: 7g.80gb}}
          cpu:
            command: "true"
            params: {gpus: 0}
            slurm: {job_time: 10m, account: physics, constraint: n1-feature, exclusive: true, extra: --nice=7}
    """)
    study.snakemake("--profile", "slurm")

    given = {
        (
            job["Partition"],
            study.lines(f"granted-{job['JobId']}")[0].removeprefix(" GRES="),
            job["CPUs/Task"],
            job["MinMemoryNode"],
            job["TimeLimit"],
        )
        for job in slurm.jobs()
        if job["Account"] != "physics"
    }
    assert given == {
        ("gpu", "gpu:h100:1", "4", "16G", "01:00:00"),
        ("gpu", "gpu:h100:2", "8", "16G", "01:00:00"),
        ("mixed", "gpu:a100-80gb:2", "3", "3G", "01:00:00"),
        ("mixed", "gpu:1g.10gb+me:1", "4", "16G", "01:00:00"),
        ("mixed", "gpu:nvidia_a100_3g.40gb:1", "4", "16G", "01:00:00"),
        ("mixed", "gpu:slice:1", "4", "16G", "01:00:00"),
    }
    (cpu,) = [job for job in slurm.jobs() if job["Account"] == "physics"]
    assert (cpu["TimeLimit"], cpu["Features"], cpu["OverSubscribe"], cpu["Nice"]) == (
        "00:10:00",
        "n1-feature",
        "NO",
        "7",
    )
    assert "TresPerNode" not in cpu
    assert len(slurm.jobs()) == 7

    reasons = study.by("case", "reason")
    assert "Needs 16 GPUs on one node. A node of partition gpu has at most 4 x h100" in reasons["sixteen"]
    assert "profile 7g.80gb" in reasons["absent"]
    # The stand-ins are no GPUs, and the node notices.
    for case in ("two", "a100", "media", "half", "renamed"):
        assert study.by("case")[case] == "skipped"
        assert "Slurm granted" in reasons[case]
    assert study.by("case")["one"] == "ok"
    assert {row["gpu_model"] for row in study.table()} == {""}
    timings = study.table("sweeps/cpu/timings.tsv")
    assert {(row["job"], row["host"]) for row in timings} == {(cpu["JobId"], "n1")}

    assert "Nothing to be done" in study.snakemake("--profile", "slurm")
    assert len(slurm.jobs()) == 7


@pytest.mark.parametrize(
    ("block", "params", "line", "message"),
    [
        ("{partition: gpus}", "{}", 1, "no partition 'gpus'. It has: cpu, gpu, mixed"),
        ("{partition: gpu}", "{gpu_type: b200}", 5, "no GPU type 'b200'. It has: 1g.10gb+me, a100-80gb, h100"),
        ("{partition: mixed}", "{}", 5, "several GPU types for this: a100-80gb, slice"),
        ("{partition: members, account: physic}", "{}", 1, "Allowed: physics, biology"),
        ("{partition: gpu, constraint: fast}", "{}", 1, "Invalid feature"),
        ("{partition: gpu, extra: --no-such-flag}", "{}", 1, "unrecognized option"),
    ],
)
def test_a_wrong_request_fails_before_any_job(study, slurm, block, params, line, message):
    study.configure(f"slurm: {block}\nsweeps:\n  a:\n    command: 'true'\n    params: {params}\n")
    output = study.snakemake("--profile", "slurm", exits=2)
    assert f"line {line}:" in output
    assert message in output
    assert slurm.jobs() == []


def test_a_gpu_workload_without_its_packages_is_refused(study, slurm):
    study.configure("slurm: {partition: gpu}\nsweeps: {a: {workload: search}}")
    study.write("hidden/sitecustomize.py", "import sys; sys.modules['cupy'] = None")
    study.environment["PYTHONPATH"] = str(study.folder / "hidden")
    assert "make setup CUDA=12" in study.warpsweep("run", "--profile", "slurm", exits=2)


def test_without_a_partition_gpu_points_find_one_and_cpu_points_take_the_default(study, start_slurm):
    slurm = start_slurm(
        gres={"n1": {}, "n2": {"h100": 4}},
        partitions="PartitionName=main Nodes=n1 Default=YES MaxCPUsPerNode=2 MaxMemPerNode=4000\n"
        "PartitionName=accel Nodes=n2 MaxTime=30",
    )
    study.configure("sweeps: {a: {command: 'true', grid: {gpus: [0, 1]}}}")
    requests = [job["request"] for job in json.loads(study.warpsweep("plan", "--profile", "slurm", "--json"))["jobs"]]
    assert [
        (request["partition"], request["gres"], request["cpus"], request["memory_mib"], request["time_s"])
        for request in requests
    ] == [
        ("main", None, 2, 4000, 3600),
        ("accel", "gpu:h100:1", 4, 16384, 1800),
    ]
    assert "gres=gpu:h100:1" in study.snakemake("--profile", "slurm", "-n", "--quiet", "host")
    assert slurm.jobs() == []
    assert not study.results.exists()


def test_a_sweep_with_nothing_but_skips_fails_the_run(study, slurm):
    slurm.call("scontrol", "update", "NodeName=n2", "State=DRAIN", "Reason=repairs")
    study.configure("""
        sweeps:
          fine: {command: "true", params: {gpus: 0}, repeats: 1}
          drained: {command: "true", params: {gpu_type: a100-80gb}}
    """)
    output = study.warpsweep("run", "--profile", "slurm", exits=1)
    assert "Every point of drained was skipped" in output
    assert "down or drained: n2" in study.report


def test_text_stays_text_through_slurm(study, slurm):
    study.configure(r"""
        sweeps:
          "é and more":
            command: "sh -c 'printf %s \"$1\" > \"$2\"/seen' - {v} {run_dir}"
            params: {gpus: 0}
            repeats: 1
            warmup: 0
            grid: {v: ["$(touch pwned)", "a; touch pwned", "it's \"x\"", "../..", "tab\there", "two\nlines"]}
    """)
    results = "out %j '$(touch pwned)' \"é\""
    study.warpsweep("run", "--profile", "slurm", "--results", results)
    study.results = study.folder / results
    seen = {path.read_text() for path in study.results.glob("points/*/*/*/seen")}
    assert (
        seen
        == set(study.by("v"))
        == {"$(touch pwned)", "a; touch pwned", 'it\'s "x"', "../..", "tab\there", "two\nlines"}
    )
    assert not list(study.folder.rglob("pwned"))


def test_flags_that_change_a_measurement_are_part_of_the_revision(study, slurm):
    flags = {"plain": "[]", "mailed": "--mail-user me --comment=bill", "pinned": "--nodelist n2"}
    sweeps = (
        f"  {name}: {{command: 'true', params: {{gpus: 0}}, slurm: {{extra: {extra}}}}}"
        for name, extra in flags.items()
    )
    study.configure("sweeps:\n" + "\n".join(sweeps))
    points = json.loads(study.warpsweep("plan", "--profile", "slurm", "--json"))["points"]
    plain, mailed, pinned = (point["revision"] for point in points)
    assert plain == mailed != pinned
