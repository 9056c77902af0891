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
