"""Sites that refuse some flags, hide their nodes, or set Slurm's variables."""

import json
import os
import shutil

import pytest

pytestmark = pytest.mark.cluster
ONE_POINT = "sweeps: {a: {command: 'true', params: {%s}, repeats: 1, warmup: 0}}"


def with_submit_filter(study, script):
    wrapper = study.write("site/sbatch", f'#!/bin/bash\n{script}\nexec {shutil.which("sbatch")} "$@"\n')
    wrapper.chmod(0o755)
    study.environment["PATH"] = f"{wrapper.parent}{os.pathsep}{study.environment['PATH']}"


def planned(study):
    return json.loads(study.warpsweep("plan", "--profile", "slurm", "--json"))


def test_a_site_that_takes_memory_for_each_cpu_and_no_gres_needs_no_key(study, slurm):
    with_submit_filter(study, '[[ "$*" == *--mem-per-cpu* && "$*" != *--gres* ]] || { echo "Not here." >&2; exit 1; }')
    study.configure("slurm: {partition: gpu}\n" + ONE_POINT % "cpus: 2, memory: 2GiB")
    study.warpsweep("run", "--profile", "slurm")
    (job,) = slurm.jobs()
    assert job["MinMemoryCPU"] == "1G"
    assert job["TresPerNode"].endswith("gpu:h100:1")


def test_a_site_without_gres_or_memory_names_the_keys_that_help(study, start_slurm):
    slurm = start_slurm(gres={"n1": {}}, partitions="PartitionName=gpu Nodes=n1 Default=YES")
    with_submit_filter(study, '[[ "$*" != *--mem* ]] || { echo "No memory requests." >&2; exit 1; }')
    study.configure("slurm: {partition: gpu}\n" + ONE_POINT % "")
    assert "set 'gpu_flag: none'" in json.dumps(planned(study))
    study.configure("slurm: {partition: gpu, gpu_flag: none}\n" + ONE_POINT % "")
    assert "No memory requests. The site accepts it with 'memory_flag: none'" in json.dumps(planned(study))
    study.configure("slurm: {partition: gpu, gpu_flag: none, memory_flag: none}\n" + ONE_POINT % "memory: 1GiB")
    study.warpsweep("run", "--profile", "slurm")
    (job,) = slurm.jobs()
    assert (job["NumCPUs"], job.get("TresPerNode")) == ("16", None)
    assert [(item["label"], item["verdict"]) for item in study.records()[0]["evidence"]] == [("memory", "unverified")]


def test_inside_an_allocation_without_job_arrays_and_with_a_filter_that_moves_jobs(study, start_slurm):
    slurm = start_slurm(settings="MaxArraySize=0")
    # Without its configuration, the real sbatch would look for a controller elsewhere.
    with_submit_filter(study, '[ -n "$SLURM_CONF" ] || exit 1; set -- "${@:1:$#-1}" --partition=gpu "${@: -1}"')
    study.environment |= {"SLURM_JOB_ID": "77", "BASH_FUNC_module%%": '() { export LOADED="$2"\n}'}
    study.environment |= {"SBATCH_CONSTRAINT": "n1-feature", "SBATCH_GRES": "gpu:h100:4"}
    study.configure("""
        setup: [module load cuda]
        sweeps: {a: {shell: 'test $LOADED = cuda', params: {gpus: 0}, repeats: 1, warmup: 0}}
    """).snakemake("--profile", "slurm")
    (job,) = slurm.jobs()
    assert (job["Features"], job.get("TresPerNode")) == ("n1-feature", None)
    assert "moved the job to partition gpu" in study.records()[0]["evidence"][0]["detail"]
    del study.environment["SBATCH_CONSTRAINT"]
    assert len(planned(study)["jobs"]) == 1


def test_a_failed_submission_is_shown_without_an_id(study, slurm):
    with_submit_filter(study, '[[ "$*" != *--parsable* ]] || { echo "sbatch: error: over budget" >&2; exit 1; }')
    output = study.configure(ONE_POINT % "gpus: 0").snakemake("--profile", "slurm", exits=1)
    assert "A job could not be submitted. sbatch says: over budget" in output
    assert next(study.results.glob("jobs/*/slurm_id")).read_text() not in output + study.report


def test_slurm_may_round_the_memory_of_a_mig_slice_down(study, start_slurm):
    start_slurm(gres={"n1": {"a100_3g.39gb": 1}}, partitions="PartitionName=gpu Nodes=n1 Default=YES")
    listing = "GPU 0: NVIDIA A100 80GB PCIe (UUID: GPU-0)\\n  MIG 3g.40gb     Device  0: (UUID: MIG-1)\\n"
    study.write("bin/nvidia-smi", f"#!/bin/sh\n[ \"$1\" = -L ] && printf '{listing}'").chmod(0o755)
    study.environment["PATH"] = f"{study.folder}/bin:{study.environment['PATH']}"
    study.configure("sweeps: {a: {command: 'true', grid: {mig: [3g.40gb, 3g.39gb, 3g.20gb]}, repeats: 1, warmup: 0}}")
    study.warpsweep("run", "--profile", "slurm")
    assert study.by("mig") == {"3g.40gb": "ok", "3g.39gb": "ok", "3g.20gb": "skipped"}


@pytest.mark.accounting
def test_a_limit_that_no_job_fits_ends_the_wait_and_one_that_others_use_up_is_shown(study, slurm):
    slurm.manage("modify qos small set MaxTRESPerUser=gres/gpu=1")
    slurm.manage("modify account science set GrpTRES=gres/gpu=2")
    study.configure("""
        slurm: {partition: gpu, qos: small}
        ignore: [go]
        defaults: {repeats: 1, warmup: 0, points_per_job: 1}
        sweeps:
          user: {command: "true", params: {gpus: 2}}
          group: {command: "true", params: {gpus: 3}, slurm: {qos: normal}}
          turns:
            shell: until [ -e go ]; do sleep 0.2; done
            grid: {n: [1, 2]}
    """)
    process = study.start("snakemake", "--profile", "slurm")
    next(line for line in process.stdout if "jobs waiting: 1 (QOSMaxGRESPerUser)" in line)
    study.write("go", "")
    study.finish(process, exits=1)
    reasons = study.by("sweep", "reason")
    assert "QOS small has MaxTRESPU gres/gpu=1, and the job asks for 2" in reasons["user"]
    assert "account science has GrpTRES gres/gpu=2, and the job asks for 3" in reasons["group"]
    assert [row["status"] for row in study.table(sweep="turns")] == ["ok", "ok"]


@pytest.mark.accounting
def test_an_account_that_may_submit_nothing_is_refused_while_planning(study, slurm):
    slurm.manage("modify user nobody account=lab set MaxSubmitJobs=0")
    assert "account lab has MaxSubmitJobs 0" in json.dumps(planned(study.configure(ONE_POINT % "gpus: 0")))
    assert len(planned(study.configure("slurm: {account: physics}\n" + ONE_POINT % "gpus: 0"))["jobs"]) == 1


@pytest.mark.accounting
def test_planning_passes_over_the_partitions_of_other_groups(study, start_slurm):
    rules = {"a": "AllowAccounts=physics", "b": "DenyAccounts=lab", "c": "AllowQos=small", "d": "AllowAccounts=science"}
    start_slurm(partitions="\n".join(f"PartitionName={name} Nodes=n1 {rule}" for name, rule in rules.items()))
    study.configure(ONE_POINT % "").warpsweep("run", "--profile", "slurm")
    (spec,) = study.results.glob("jobs/*/spec.json")
    assert json.loads(spec.read_text())["request"]["partition"] == "d"


@pytest.mark.accounting
def test_a_named_cluster_that_hides_its_nodes_and_partitions(study, start_slurm):
    slurm = start_slurm(settings="PrivateData=nodes,partitions,jobs")
    study.environment["SBATCH_CLUSTERS"] = "elsewhere"
    said = study.configure("slurm: {cluster: nowhere}\n" + ONE_POINT % "").warpsweep(
        "plan", "--profile", "slurm", exits=2
    )
    assert "line 1" in said
    study.configure("slurm: {cluster: loopback, partition: gpu}\n" + ONE_POINT % "").warpsweep(
        "run", "--profile", "slurm"
    )
    assert [job["JobState"] for job in slurm.jobs()] == ["COMPLETED"]
