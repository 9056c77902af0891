"""Turns `git` into the axis `commit`, so that the rest of planning sees an ordinary grid of full hashes."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from warpsweep import templates
from warpsweep.config.document import Scalar, line_of, scalar
from warpsweep.config.file import ConfigFile, Place
from warpsweep.config.git import Git
from warpsweep.config.schema import Sweep
from warpsweep.model.commits import COMMIT, Commits
from warpsweep.model.job import Step
from warpsweep.planning.cases import cases_of
from warpsweep.planning.commits.repository import Repository, RepositoryError

MAX_COMMITS = 1000


def with_commits(file: ConfigFile, selected: Sequence[str]) -> ConfigFile:
    sweeps, commits, checkouts = dict(file.config.sweeps), {}, {}
    for name in selected:
        sweep, place = sweeps[name], file.place.at("sweeps", name)
        if (git := sweep.git) is None:
            continue
        needs_source = _check_use(sweep, place, file.config.setup)
        with _reported_at(place.at("git", "repo")):
            repository = Repository.open(git.repo)
        with _reported_at(place.at("git", "commits")):
            commits[name] = _commits_of(git, repository)
        hashes = [commit.hash for commit in commits[name].listed]
        if needs_source:
            with _reported_at(place.at("git")):
                checkouts[name] = repository.checkouts(hashes, with_submodules=git.submodules)
        sweeps[name] = _with_axis(sweep, hashes, repository, place)
    return replace(file, config=file.config.model_copy(update={"sweeps": sweeps}), commits=commits, checkouts=checkouts)


@contextmanager
def _reported_at(place: Place) -> Iterator[None]:
    try:
        yield
    except RepositoryError as error:
        raise place.error(str(error)) from None


def _check_use(sweep: Sweep, place: Place, setup: Sequence[str]) -> bool:
    """Refuses a sweep that would measure the same code for every commit. Returns whether it needs checkouts."""
    cases, source = cases_of(sweep, place), templates.SOURCE_DIR
    fixed = [*(case.program.params for case in cases), *(override.params for override in sweep.overrides)]
    if COMMIT in sweep.grid or any(COMMIT in params for params in fixed):
        raise place.at("git").error(f"this gives the axis '{COMMIT}'. Give your own axis another name.")
    if source in sweep.grid or any(source in params for params in (*fixed, *sweep.include)):
        raise place.at("git").error(f"this gives the placeholder {{{source}}}. Give your own axis another name.")
    values = [value for params in (*fixed, *sweep.include) for value in params.values()]
    values += [value for axis in sweep.grid.values() if isinstance(axis, list) for value in axis]
    in_setup = Step(shell="\n".join([*setup, *(line for case in cases for line in case.program.setup)]))
    if in_setup.names(source) or any(f"{{{source}}}" in (text or "") for text in (*values, in_setup.shell)):
        raise place.at("git").error(
            f"'setup' and the values of axes cannot use {{{source}}}. Set a variable in the command instead: "
            f"env PYTHONPATH={{{source}}} python bench.py"
        )
    if not any(case.names(source, ()) or case.names(COMMIT, setup) for case in cases):
        raise place.at("git").error(
            f"nothing in this sweep uses {{{source}}} or {{{COMMIT}}}, so every commit would measure the same code."
        )
    return any(case.names(source, ()) for case in cases)


def _commits_of(git: Git, repository: Repository) -> Commits:
    hashes: dict[str, None] = {}
    named = []
    for entry in git.commits:
        found = _range(entry, repository) if ".." in entry else [repository.resolve(entry)]
        hashes |= dict.fromkeys(found)
        named += [found[0], found[-1]]
        if len(hashes) > MAX_COMMITS:
            raise RepositoryError(f"these are more than the limit of {MAX_COMMITS:,} commits.")
    return Commits(listed=repository.describe(list(hashes)), named=list(dict.fromkeys(named)))


def _range(entry: str, repository: Repository) -> list[str]:
    start, _, end = (part.strip() or "HEAD" for part in entry.partition(".."))
    if end.startswith("."):
        raise RepositoryError(f"write a range with two dots, as in {start}..{end.lstrip('.')}.")
    first, last = repository.resolve(start), repository.resolve(end)
    if found := repository.first_parents(first, last, MAX_COMMITS + 1):
        return found
    why = "Both ends are the same commit." if first == last else f"Did you mean {end}..{start}?"
    raise RepositoryError(f"the range {entry} holds no commit. {why}")


def _with_axis(sweep: Sweep, hashes: Sequence[str], repository: Repository, place: Place) -> Sweep:
    """Refs under the sweep's other keys become hashes too. The first commit is the default baseline."""
    line = line_of(place.root, place.at("git").path)

    def as_hash(ref: Scalar | None, key: str) -> Scalar:
        with _reported_at(place.at(key)):
            if (commit := repository.resolve(ref or "")) not in hashes:
                raise RepositoryError(f"'{ref}' is not among the commits under 'git'.")
        return scalar(commit, line, quoted=True)

    def resolved(values: Mapping[str, Any], key: str) -> dict[str, Any]:
        if COMMIT not in values:
            return dict(values)
        refs = values[COMMIT]
        return {**values, COMMIT: [as_hash(ref, key) for ref in refs] if isinstance(refs, list) else as_hash(refs, key)}

    axis = [scalar(commit, line, quoted=True) for commit in hashes]
    changes = {
        "grid": {COMMIT: axis, **sweep.grid},
        "baseline": resolved(sweep.baseline, "baseline") or ({COMMIT: axis[0]} if axis[1:] else {}),
        "exclude": [resolved(match, "exclude") for match in sweep.exclude],
        "include": [
            point
            for values in sweep.include
            for point in ([resolved(values, "include")] if COMMIT in values else ({**values, COMMIT: c} for c in axis))
        ],
        "overrides": [
            override.model_copy(update={"where": resolved(override.where, "overrides")}) for override in sweep.overrides
        ],
    }
    return sweep.model_copy(update=changes)
