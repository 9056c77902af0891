"""`warpsweep run`: the installed workflow, in the current folder."""

import json
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from warpsweep.errors import InputError
from warpsweep.workflow import BUNDLED, OPTIONS_VARIABLE, SNAKEFILE

_WORKFLOW_PROFILE = Path("profiles/default")


def with_config(arguments: Sequence[str], options: Sequence[str]) -> list[str]:
    """Snakemake reads only its last --config, so the options join that one."""
    if wrong := [option for option in options if "=" not in option]:
        raise InputError(
            f"--config takes KEY=VALUE, such as retry=all. To name the study's config: warpsweep run {wrong[0]}"
        )
    starts = [place + 1 for place, argument in enumerate(arguments) if argument in ("--config", "-C")]
    if starts:
        return [*arguments[: starts[-1]], *options, *arguments[starts[-1] :]]
    return [*arguments, *["--config"] * bool(options), *options]


def become_snakemake(
    config: Path, results: Path, profile: str, sweeps: Sequence[str], extra: Sequence[str]
) -> NoReturn:
    if profile == "local":
        where = ["--cores", "1", "--scheduler", "greedy", "--quiet", "rules", "host", "progress"]
    elif profile == "slurm":
        # The study's own copy, which its owner may have edited, comes before the installed one.
        own = Path("profiles/slurm")
        where = ["--profile", str(own if own.is_dir() else BUNDLED / own)]
    elif Path(profile).exists():
        where = ["--profile", profile]
    else:
        raise InputError(f"--profile takes local, slurm or a profile's folder, and there is no '{profile}'.")
    if {"-n", "--dry-run", "--dryrun"} & set(extra) and "--quiet" in where:
        where = where[: where.index("--quiet")]
    # Snakemake would take any folder named `default` for a workflow profile.
    if not any(argument.startswith("--workflow-profile") for argument in extra):
        where += ["--workflow-profile", str(_WORKFLOW_PROFILE) if _WORKFLOW_PROFILE.is_dir() else "none"]
    os.environ[OPTIONS_VARIABLE] = json.dumps({"configfile": str(config), "results": str(results), "sweeps": sweeps})
    snakemake = [sys.executable, "-P", "-m", "warpsweep.execution.snakemake"]
    os.execv(sys.executable, [*snakemake, *where, "--snakefile", SNAKEFILE, *extra])
