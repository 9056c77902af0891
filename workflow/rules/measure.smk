# One job, and under Slurm one allocation. It is a checkpoint, since its result decides whether another follows.
checkpoint measure:
    input:
        given.inputs_of_job,
        given.conda_markers,
    output:
        result=f"{given.jobs}/{{job}}/result.json",
    log:
        f"{given.jobs}/{{job}}/job.log",
    wildcard_constraints:
        job=given.job_pattern,
    conda:
        own_conda_environment
    threads: given.threads
    resources:
        slurm_partition=given.resource("partition"),
        gres=given.resource("gres"),
        nodes=given.resource("nodes"),
        cpus_per_task=given.resource("cpus"),
        mem_mb=given.resource("memory_mib"),
        runtime=given.resource("minutes"),
        qos=given.resource("qos"),
        constraint=given.resource("constraint"),
    params:
        python=given.python,
        folder=subpath(output.result, parent=True),
    shell:
        "exec {params.python} -m warpsweep.runner {params.folder:q} >{log:q} 2>&1"


rule finish_batch:
    input:
        given.results_of_batch,
    output:
        touch(f"{given.jobs}/{{job}}/finished"),
    wildcard_constraints:
        job=given.job_pattern,
    localrule: True


# Once all jobs so far have ended, GPUs that look slow after too few runs get further jobs.
checkpoint check_fleets:
    input:
        given.before_fleet_check,
    output:
        touch(f"{given.markers}.fleets-checked-{{stage}}"),
    localrule: True
