"""Finds the input files that a rule of the user's own makes."""

import glob
import os
from collections.abc import Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from warpsweep.errors import InputError
from warpsweep.store.folder import Results
from warpsweep.store.identity import expand

# Where Snakemake looks.
_SNAKEFILES = ("Snakefile", "snakefile", "workflow/Snakefile", "workflow/snakefile")


def users_rules(workflow: Any, results: Path) -> list[Any]:
    """All rules that do something, except those of this workflow."""
    jobs = f"{Results(results).jobs}/"
    return [
        rule
        for rule in workflow.rules
        if (not rule.norun or rule.output)
        and "result_file" not in rule.wildcard_names
        and not any(str(file).startswith(jobs) for file in rule.output)
    ]


class MadeFiles:
    def __init__(self, rules: Sequence[Any]) -> None:
        self._outputs = [output for rule in rules for output in rule.output]
        self.name_of = cache(self._name_of)

    def _name_of(self, path: str) -> str | None:
        """The output that gives this file: the file as its rule spells it, or a directory() that holds it."""
        if not self._outputs:
            return None
        for spelling in map(Path, (os.path.relpath(path), os.path.abspath(path))):  # noqa: PTH100 - keeps links
            for candidate in (spelling, *spelling.parents[:-1]):
                # A rule's wildcard would match the star of a pattern.
                if not glob.has_magic(name := str(candidate)) and any(
                    output.match(name) and (candidate == spelling or output.is_directory) for output in self._outputs
                ):
                    return name
        return None


class MissingFiles:
    """For a command outside Snakemake. Reading the Snakefile takes seconds, so only a missing file leads to that."""

    def __init__(self, results: Path) -> None:
        self._results = results

    def name_of(self, path: str) -> str | None:
        return None if expand(path) else self._made.name_of(path)

    @cached_property
    def _made(self) -> MadeFiles:
        if (snakefile := next(filter(Path.is_file, map(Path, _SNAKEFILES)), None)) is None:
            return MadeFiles([])
        from snakemake.api import SnakemakeApi
        from snakemake.settings.types import OutputSettings, ResourceSettings

        try:
            # As a dry run, it writes no log.
            with SnakemakeApi(OutputSettings(dryrun=True)) as api:
                workflow = api.workflow(ResourceSettings(cores=1), snakefile=snakefile)._workflow
                return MadeFiles(users_rules(workflow, self._results))
        except Exception as error:  # A Snakefile is a program, and may raise anything.
            raise InputError(
                f"an input file is missing, and {snakefile} cannot be read to see if a rule makes it: {error}"
            ) from error
