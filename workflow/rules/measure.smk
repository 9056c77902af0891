# One job, and under Slurm one allocation. It is a checkpoint, since its receipt decides whether another follows.
checkpoint measure:
    input:
        session.conda_markers,
    output:
        receipt=f"{session.jobs}/{{job}}/receipt.json",
    log:
        f"{session.jobs}/{{job}}/job.log",
    threads: session.threads
    resources:
        slurm_partition=session.resource("partition"),
        gres=session.resource("gres"),
        nodes=session.resource("nodes"),
        cpus_per_task=session.resource("cpus"),
        mem_mb=session.resource("memory_mib"),
        runtime=session.resource("minutes"),
        qos=session.resource("qos"),
        constraint=session.resource("constraint"),
    params:
        python=session.python,
        folder=subpath(output.receipt, parent=True),
    shell:
        "exec {params.python} -m warpsweep.measure {params.folder:q} >{log:q} 2>&1"


rule finish_batch:
    input:
        receipts_of_chain,
    output:
        touch(f"{session.jobs}/{{job}}/finished"),
    localrule: True
