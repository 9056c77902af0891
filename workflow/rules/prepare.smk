# Only where the user's rules make a file that a sweep reads. The plan depends on those files, so it waits for this.
checkpoint sweep_inputs:
    input:
        given.made_inputs,
    output:
        touch(given.inputs_ready),
    localrule: True


rule create_conda_environment:
    output:
        touch(f"{given.markers}.conda-{{key}}"),
    log:
        f"{given.markers}-conda-{{key}}.log",
    localrule: True
    conda:
        own_conda_environment
    params:
        python=given.python,
        environment=given.conda_environment,
    shell:
        "{params.python} -m warpsweep.runner.environment.conda {params.environment.file:q} {params.environment.prefix:q}"
        " >{log:q} 2>&1"
