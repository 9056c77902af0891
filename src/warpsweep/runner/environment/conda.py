"""Conda environments. They are created where Snakemake runs, since compute nodes often have no network."""

import os
import shutil
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

from warpsweep.locks import locked

TOOLS = ("conda", "mamba", "micromamba")
NO_TOOL = f"None of {', '.join(TOOLS)} is on PATH."


def find_tool(environment: Mapping[str, str]) -> str | None:
    named = (environment.get("CONDA_EXE"), environment.get("MAMBA_EXE"), *TOOLS)
    return next((found for name in named if name and (found := shutil.which(name, path=environment.get("PATH")))), None)


def ready_file(prefix: Path) -> Path:
    return prefix / ".warpsweep-ready"


def log_file(prefix: Path) -> Path:
    return prefix.with_suffix(".log")


def create(file: Path, prefix: Path) -> None:
    """A failure stays in the log. It fails the points that need the environment, and no others."""
    prefix.parent.mkdir(parents=True, exist_ok=True)
    with locked(prefix.with_suffix(".lock"), when_busy=lambda: None):
        if ready_file(prefix).exists():
            return
        if prefix.exists():
            shutil.rmtree(prefix)
        with log_file(prefix).open("w") as log:
            tool = find_tool(os.environ)
            if tool is None:
                print(NO_TOOL, file=log)
                return
            argv = [tool, "env", "create", "--yes", "--prefix", str(prefix), "--file", str(file)]
            if subprocess.run(argv, stdin=subprocess.DEVNULL, stdout=log, stderr=log).returncode == 0:
                ready_file(prefix).touch()


if __name__ == "__main__":
    create(Path(sys.argv[1]), Path(sys.argv[2]))
