rule report:
    input:
        session.finished_chains,
    output:
        report=session.report,
    log:
        f"{session.jobs}/report.log",
    localrule: True
    params:
        python=session.python,
        results=subpath(output.report, parent=True),
    shell:
        "{params.python} -m warpsweep.report {params.results:q} >{log:q} 2>&1"
