# One job, and under Slurm one allocation. It is a checkpoint, since its receipt decides whether another follows.
checkpoint measure:
    input:
        ask.conda_markers,
    output:
        receipt=f"{ask.jobs}/{{job}}/receipt.json",
    log:
        f"{ask.jobs}/{{job}}/job.log",
    conda:
        own_conda_environment
    threads: ask.threads
    resources:
        slurm_partition=ask.resource("partition"),
        gres=ask.resource("gres"),
        nodes=ask.resource("nodes"),
        cpus_per_task=ask.resource("cpus"),
        mem_mb=ask.resource("memory_mib"),
        runtime=ask.resource("minutes"),
        qos=ask.resource("qos"),
        constraint=ask.resource("constraint"),
    params:
        python=ask.python,
        folder=subpath(output.receipt, parent=True),
    shell:
        "exec {params.python} -m warpsweep.runner {params.folder:q} >{log:q} 2>&1"


rule finish_batch:
    input:
        receipts_of_chain,
    output:
        touch(f"{ask.jobs}/{{job}}/finished"),
    localrule: True
