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
from warpsweep.config.tuning import Tune
from warpsweep.model.commits import COMMIT, Checkouts, Commits
from warpsweep.model.job import Step
from warpsweep.planning.commits.repository import Repository, RepositoryError
from warpsweep.planning.points.cases import cases_of

MAX_COMMITS, MAX_COMMITS_TO_BISECT = 1000, 5000


def with_commits(file: ConfigFile, selected: Sequence[str]) -> ConfigFile:
    for name in selected:
        sweep, place = file.config.sweeps[name], file.place.at("sweeps", name)
        if (git := sweep.git) is None:
            continue
        needs_source = _check_use(sweep, place, file.config.setup)
        with _reported_at(place.at("git", "repo")):
            repository = Repository.open(git.repo)
        with _reported_at(place.at("git", "commits")):
            commits = _commits_of(git, repository)
        for key, ref in _refs_in(sweep):
            with _reported_at(place.at(key)):
                commits.refs[ref] = repository.resolve(ref)
                if commits.refs[ref] not in commits.positions:
                    raise RepositoryError(f"'{ref}' is not among the commits under 'git'.")
        if git.bisect:
            _check_bisection(sweep, commits, place)
        with _reported_at(place.at("git")):
            own = repository.checkouts(list(commits.positions), with_submodules=git.submodules) if needs_source else {}
        file = with_axis(file, name, commits, Checkouts.of(own) if own else None)
    return file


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
    named, most = [], MAX_COMMITS_TO_BISECT if git.bisect else MAX_COMMITS
    for entry in git.commits:
        found = _range(entry, repository, most) if ".." in entry else [repository.resolve(entry)]
        hashes |= dict.fromkeys(found)
        named += [found[0], found[-1]]
        if len(hashes) > most:
            hint = "" if git.bisect else f" With 'bisect: true', it is {MAX_COMMITS_TO_BISECT:,}."
            raise RepositoryError(f"these are more than the limit of {most:,} commits.{hint}")
    return Commits(listed=repository.describe(list(hashes)), named=list(dict.fromkeys(named)))


def _range(entry: str, repository: Repository, most: int) -> list[str]:
    start, _, end = (part.strip() or "HEAD" for part in entry.partition(".."))
    if end.startswith("."):
        raise RepositoryError(f"write a range with two dots, as in {start}..{end.lstrip('.')}.")
    first, last = repository.resolve(start), repository.resolve(end)
    if found := repository.first_parents(first, last, most + 1):
        return found
    why = "Both ends are the same commit." if first == last else f"Did you mean {end}..{start}?"
    raise RepositoryError(f"the range {entry} holds no commit. {why}")


def _check_bisection(sweep: Sweep, commits: Commits, place: Place) -> None:
    if len(commits.listed) < 2:
        raise place.at("git", "commits").error("bisecting needs several commits. Write a range, such as v1.0..main.")
    if sweep.baseline:
        raise place.at("baseline").error("bisecting compares each commit with the first one, so it takes no baseline.")
    if any(COMMIT in values for values in sweep.include):
        raise place.at("include").error(f"with 'bisect', an included point is bisected too. Leave '{COMMIT}' out.")


def _refs_in(sweep: Sweep) -> Iterator[tuple[str, str]]:
    """Each with the key that it stands under."""
    partial_points: dict[str, Sequence[Mapping[str, Any]]] = {
        "baseline": [sweep.baseline],
        "exclude": sweep.exclude,
        "include": sweep.include,
        "overrides": [override.where for override in sweep.overrides],
    }
    for key, points in partial_points.items():
        for refs in (values[COMMIT] for values in points if COMMIT in values):
            yield from ((key, str(ref or "")) for ref in (refs if isinstance(refs, list) else [refs]))


def with_axis(file: ConfigFile, name: str, commits: Commits, checkouts: Checkouts | None) -> ConfigFile:
    """Refs under the sweep's other keys become hashes too. The first commit is the default baseline."""
    sweep, line = file.config.sweeps[name], line_of(file.place.root, ("sweeps", name, "git"))

    def as_hash(ref: str) -> Scalar:
        return scalar(commits.refs[ref], line, quoted=True)

    def resolved(values: Mapping[str, Any]) -> dict[str, Any]:
        if (refs := values.get(COMMIT)) is None:
            return dict(values)
        return {**values, COMMIT: list(map(as_hash, refs)) if isinstance(refs, list) else as_hash(refs)}

    axis = [scalar(commit, line, quoted=True) for commit in commits.positions]
    changes = {
        "grid": {COMMIT: axis, **sweep.grid},
        "baseline": resolved(sweep.baseline) or ({COMMIT: axis[0]} if axis[1:] else {}),
        "exclude": list(map(resolved, sweep.exclude)),
        "include": [
            point
            for values in sweep.include
            for point in ([resolved(values)] if COMMIT in values else ({**values, COMMIT: commit} for commit in axis))
        ],
        "overrides": [override.model_copy(update={"where": resolved(override.where)}) for override in sweep.overrides],
        # Bisecting is a search over the commits.
        "tune": Tune(over=[COMMIT]) if sweep.git and sweep.git.bisect else None,
    }
    sweeps = file.config.sweeps | {name: sweep.model_copy(update=changes)}
    return replace(
        file,
        config=file.config.model_copy(update={"sweeps": sweeps}),
        commits=file.commits | {name: commits},
        checkouts=file.checkouts | ({name: checkouts} if checkouts else {}),
    )
