import sys
from pathlib import Path

from snakemake.settings.types import DeploymentMethod

try:
    from warpsweep.bytecode import keep_bytecode

    keep_bytecode()
    from warpsweep.execution.snakemake.rule_inputs import RuleInputs
    from warpsweep.execution.snakemake.invocation import invocation_of
except ModuleNotFoundError as error:
    raise SystemExit(
        f"This Snakemake's Python has no module '{error.name}'. In the checkout, type:\n"
        "  make setup && source .venv/bin/activate"
    )

given = RuleInputs(invocation_of(workflow, config), checkpoints, report)


def own_conda_environment(wildcards):
    """Every rule runs on Snakemake's own Python, which has warpsweep. `--sdm conda` activates its environment."""
    # Named only then: Snakemake would call conda for its records even where it ignores the environment.
    is_wanted = DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method
    return Path(sys.prefix) if is_wanted and Path(sys.prefix, "conda-meta").is_dir() else None
