"""Checks the label `commit`: Python may import the project's package from the working tree, or an installed one."""

import re
from collections.abc import Iterator
from pathlib import Path

from warpsweep import templates
from warpsweep.model.commits import COMMIT, SHORT_HASH
from warpsweep.model.run import Evidence
from warpsweep.provenance.file_use import FileUse
from warpsweep.runner.context import RunContext

_PACKAGE = re.compile(r"(.+?)/(?:__init__\.py|__pycache__/__init__\.[^/]+)")
_COMPILED = re.compile(r"\.so(?:\.[0-9.]+)?$")
# Where projects keep their packages.
_ROOTS = ("", "src", "python", "lib")


def wrong_import(run: RunContext, seen: FileUse) -> Iterator[Evidence]:
    """A run that uses a package or a program of its commit may use others from elsewhere, as a fixed harness does."""
    values, root = run.point.values, run.job.results.root.resolve()
    packages = {Path(match[1]) for match in filter(None, map(_PACKAGE.fullmatch, seen.read))}
    programs = (Path(path) for path in (*seen.executed, *filter(_COMPILED.search, seen.read)))
    used = (*packages, *(path for path in programs if path.suffix != ".py"))
    if any(path.resolve().is_relative_to(root) for path in used):
        return
    source = Path(values[templates.SOURCE_DIR])
    declared = [Path(file.path).resolve() for file in run.task.inputs.watched]
    for package in sorted(packages):
        if (package.parent / "__init__.py").exists() or any(map(package.resolve().is_relative_to, declared)):
            continue
        for folder in (folder for folder in _ROOTS if (source / folder / package.name / "__init__.py").exists()):
            path = "/".join(filter(None, [f"{{{templates.SOURCE_DIR}}}", folder]))
            yield Evidence(
                label=f"{COMMIT}: {values[COMMIT][:SHORT_HASH]}",
                verdict="contradicted",
                detail=f"Python imported {package.name} from {package}, and not from the commit's checkout. "
                f"Start it as `env PYTHONPATH={path} python -P ...`. If that copy is meant, list it under 'depends'.",
            )
            return
