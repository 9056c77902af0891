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
    os.execv(sys.executable, [sys.executable, "-P", "-m", "snakemake", *where, "--snakefile", SNAKEFILE, *extra])
