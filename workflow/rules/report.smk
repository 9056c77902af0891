# It writes the tables, the plots and the page. They are not its outputs, which Snakemake would delete first.
checkpoint report:
    input:
        given.finished_batches,
        given.confirmed_suspects,
    output:
        touch(given.reported),
    log:
        f"{given.jobs}/report.log",
    localrule: True
    conda:
        own_conda_environment
    params:
        python=given.python,
        results=subpath(output[0], ancestor=2),
    shell:
        "{params.python} -m warpsweep.report {params.results:q} >{log:q} 2>&1"


# Lets any rule ask for a table. It waits for the report, and has no command, so Snakemake deletes nothing.
rule result_file:
    input:
        given.current_results,
    output:
        given.result_file,
    wildcard_constraints:
        result_file=given.result_pattern,
    localrule: True
