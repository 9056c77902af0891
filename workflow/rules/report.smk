rule report:
    input:
        given.finished_batches,
        confirmed_suspects,
    output:
        report=given.report,
    log:
        f"{given.jobs}/report.log",
    localrule: True
    conda:
        own_conda_environment
    params:
        python=given.python,
        results=subpath(output.report, parent=True),
    shell:
        "{params.python} -m warpsweep.report {params.results:q} >{log:q} 2>&1"
