"""The commits of a sweep with `git`, and what a node needs in order to check one out."""

from collections.abc import Mapping
from functools import cached_property

from pydantic import BaseModel

from warpsweep.model.run import Attempt, Event
from warpsweep.units import Value, as_text

# The axis that `git` gives. Without `git`, it is an axis like any other.
COMMIT = "commit"
SHORT_HASH = 8
# The start of the reason of a build that ran and failed. One that timed out or was killed may work another time.
_FAILED_BUILD = "The build exited"


class Commit(BaseModel, frozen=True):
    hash: str
    # Its first parent. Empty for a root commit.
    parent: str
    # The committer's, as YYYY-MM-DD.
    date: str
    subject: str

    @property
    def short(self) -> str:
        return self.hash[:SHORT_HASH]


class Commits(BaseModel):
    # In the config's order. A range has its oldest commit first.
    listed: list[Commit]
    # Those that the config names, such as the two ends of a range.
    named: list[str]
    # The hash of each ref under the sweep's other keys, such as `exclude`.
    refs: dict[str, str] = {}

    @cached_property
    def positions(self) -> dict[str, int]:
        return {commit.hash: position for position, commit in enumerate(self.listed)}

    def position_of(self, params: Mapping[str, Value]) -> int:
        return self.positions[as_text(params[COMMIT])]

    def is_gap(self, params: Mapping[str, Value], problem: Attempt | None) -> bool:
        """Whether the point is a commit inside a range that does not build."""
        does_not_build = isinstance(problem, Event) and problem.reason.startswith(_FAILED_BUILD)
        return does_not_build and as_text(params[COMMIT]) not in self.named


class Clone(BaseModel, frozen=True):
    git_dir: str
    commit: str
    # Within the checkout. Empty for the repository itself.
    path: str = ""


# A commit, and then its submodules, each after the one that holds it.
Checkout = tuple[Clone, ...]


class Checkouts(BaseModel):
    """Those of all commits of a sweep. Most commits have the same submodules as their neighbours."""

    git_dir: str
    submodules: list[tuple[Clone, ...]]
    # By hash, the place in `submodules`.
    places: dict[str, int]

    @classmethod
    def of(cls, checkouts: Mapping[str, Checkout]) -> "Checkouts":
        distinct: dict[tuple[Clone, ...], int] = {}
        places = {commit: distinct.setdefault(own[1:], len(distinct)) for commit, own in checkouts.items()}
        return cls(git_dir=next(iter(checkouts.values()))[0].git_dir, submodules=list(distinct), places=places)

    def __getitem__(self, commit: str) -> Checkout:
        return Clone(git_dir=self.git_dir, commit=commit), *self.submodules[self.places[commit]]


_REPOSITORY_VARIABLES = {
    f"GIT_{name}" for name in ("DIR", "COMMON_DIR", "WORK_TREE", "INDEX_FILE", "OBJECT_DIRECTORY", "NAMESPACE")
}


def without_repository_variables(variables: Mapping[str, str]) -> dict[str, str]:
    """A git hook sets these, and they would point every git command at the user's working tree."""
    return {name: value for name, value in variables.items() if name not in _REPOSITORY_VARIABLES}
