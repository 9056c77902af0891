"""Reads a git repository with git's own commands. It changes nothing there."""

import os
import shutil
import subprocess
from collections.abc import Sequence
from functools import cache, cached_property
from pathlib import Path

from warpsweep.masking import mask
from warpsweep.model.commits import SHORT_HASH, Checkout, Clone, Commit, without_repository_variables

_SUBMODULE_MODE = "160000"


class RepositoryError(Exception):
    pass


class Repository:
    def __init__(self, git_dir: Path, work_tree: Path | None, name: str) -> None:
        self._git_dir = git_dir
        self._work_tree = work_tree
        self._name = name
        self._submodule_names = cache(self._read_gitmodules)
        self._submodule = cache(self._find_submodule)
        self._checkouts: dict[str, Checkout] = {}

    @classmethod
    def open(cls, given: str | None) -> "Repository":
        """`given` must be a repository's top folder. Without it, this is the repository around the current folder."""
        if shutil.which("git") is None:
            raise RepositoryError("git is not on PATH.")
        folder = Path(os.path.expanduser(given or "."))  # noqa: PTH111 - Path raises for an unknown user
        if not os.path.isdir(folder):  # noqa: PTH112 - Path raises for an overlong name
            raise RepositoryError(f"there is no folder {given}. Give the path of a clone, from {Path.cwd()}.")
        found = _git("-C", str(folder), "rev-parse", "--absolute-git-dir")
        if found.returncode:
            raise RepositoryError(f"{given or Path.cwd()} is not a git repository. git says: {_error_of(found)}")
        git_dir = Path(found.stdout.rstrip("\n"))
        top = _git("-C", str(folder), "rev-parse", "--show-toplevel").stdout.rstrip("\n")
        if given and folder.resolve() not in (Path(top or git_dir).resolve(), git_dir.resolve()):
            raise RepositoryError(f"{given} is not a git repository, but a folder of {top or git_dir}. Name that one.")
        repository = cls(git_dir, Path(top) if top else None, given or top)
        if repository._output("rev-parse", "--is-shallow-repository").strip() == "true":
            raise RepositoryError(
                f"{repository._name} is a shallow clone, so it lacks part of its history. "
                "Run `git fetch --unshallow` there. In GitHub Actions, set `fetch-depth: 0`."
            )
        return repository

    def _run(self, *arguments: str, lines: Sequence[str] = ()) -> subprocess.CompletedProcess[str]:
        return _git(f"--git-dir={self._git_dir}", *arguments, lines=lines)

    def _output(self, *arguments: str, lines: Sequence[str] = ()) -> str:
        done = self._run(*arguments, lines=lines)
        if done.returncode:
            raise RepositoryError(f"git cannot read {self._name}. It says: {_error_of(done)}")
        return done.stdout

    @cached_property
    def _objects_dir(self) -> Path:
        """A linked working tree keeps its objects in the main one's."""
        return Path(self._output("rev-parse", "--git-common-dir").rstrip("\n")).resolve()

    def find(self, ref: str) -> str | None:
        """The full hash of a commit."""
        if ref.startswith(("-", "^")) or not ref.isprintable():
            return None
        return self._run("rev-parse", "--verify", "--quiet", f"{ref}^{{commit}}").stdout.strip() or None

    def resolve(self, ref: str) -> str:
        if commit := self.find(ref):
            return commit
        hint = f"Did you mean 'origin/{ref}'?" if self.find(f"origin/{ref}") else "It may need a `git fetch`."
        raise RepositoryError(f"{self._name} has no commit, branch or tag '{ref}'. {hint}")

    def first_parents(self, start: str, end: str, most: int) -> list[str]:
        """The commits of `start..end` along first parents, oldest first, after the one that they are based on."""
        lines = self._output("rev-list", "--first-parent", "--parents", f"--max-count={most}", end, f"^{start}", "--")
        rows = [line.split() for line in reversed(lines.splitlines())]
        return [*rows[0][1:2], *(row[0] for row in rows)] if rows else []

    def describe(self, hashes: Sequence[str]) -> list[Commit]:
        options = ("--no-walk=unsorted", "--stdin", "--encoding=UTF-8", "--date=short", "--format=%x00%P%x00%cd%x00%s")
        fields = self._output("rev-list", *options, lines=hashes).split("\0")[1:]
        return [
            # rev-list starts each entry with a line "commit HASH", which follows the subject before it.
            Commit(
                hash=commit,
                parent=parents.partition(" ")[0],
                date=date,
                subject=mask(_valid(subject.partition("\n")[0])),
            )
            for commit, parents, date, subject in zip(hashes, fields[::3], fields[1::3], fields[2::3], strict=True)
        ]

    def checkouts(self, hashes: Sequence[str], *, with_submodules: bool) -> dict[str, Checkout]:
        """A node may have no network, so all that it checks out must be in the user's clone."""
        new = [commit for commit in hashes if commit not in self._checkouts]
        if new:
            self._refuse_missing_files(new)
            listed = self._output("cat-file", "--batch-check", lines=[f"{commit}:.gitmodules" for commit in new])
            for commit, line in zip(new, listed.splitlines(), strict=True):
                blob, kind = line.split()[:2]
                inner = self._submodules(commit, blob) if with_submodules and kind == "blob" else []
                self._checkouts[commit] = (Clone(git_dir=str(self._objects_dir), commit=commit), *inner)
        return {commit: self._checkouts[commit] for commit in hashes}

    def _refuse_missing_files(self, hashes: Sequence[str]) -> None:
        is_partial = self._run("config", "--get-regexp", r"^remote\..*\.promisor$").returncode == 0
        options = ("--objects", "--no-walk", "--missing=print", "--stdin")
        if is_partial and "\n?" in self._output("rev-list", *options, lines=hashes):
            raise RepositoryError(
                f"{self._name} is a partial clone, and lacks files of these commits. Clone it without --filter."
            )

    def _submodules(self, commit: str, gitmodules: str) -> list[Clone]:
        names, clones = self._submodule_names(gitmodules), list[Clone]()
        entries = self._output("ls-tree", "-z", "--full-tree", commit, "--", *names).split("\0")[:-1] if names else []
        for (mode, _, pinned), path in (
            (entry.partition("\t")[0].split(), entry.partition("\t")[2]) for entry in entries
        ):
            if mode != _SUBMODULE_MODE or path not in names:
                continue
            inner = self._submodule(names[path], path)
            if inner is None or not (pinned in inner._checkouts or inner.find(pinned)):
                raise RepositoryError(
                    f"commit {commit[:SHORT_HASH]} of {self._name} needs the submodule {path} at "
                    f"{pinned[:SHORT_HASH]}, which this clone lacks. Run `git submodule update --init --recursive` "
                    "with that commit checked out, or set `submodules: false`."
                )
            own = inner.checkouts([pinned], with_submodules=True)[pinned]
            clones += (clone.model_copy(update={"path": str(Path(path, clone.path))}) for clone in own)
        return clones

    def _read_gitmodules(self, blob: str) -> dict[str, str]:
        """Each submodule's name, by its path."""
        found = self._run("config", "-z", "--blob", blob, "--get-regexp", r"^submodule\..*\.path$").stdout
        pairs = (entry.partition("\n") for entry in found.split("\0")[:-1])
        names = {path: key.removeprefix("submodule.").removesuffix(".path") for key, _, path in pairs}
        # git refuses these too, since they lead out of the repository.
        return {path: name for path, name in names.items() if ".." not in Path(name, path).parts}

    def _find_submodule(self, name: str, path: str) -> "Repository | None":
        work_tree = self._work_tree / path if self._work_tree else None
        folders = [self._git_dir / "modules" / name, self._objects_dir / "modules" / name]
        folders += [work_tree / ".git"] if work_tree else []
        return next(
            (Repository(folder, work_tree, f"{self._name}/{path}") for folder in folders if folder.is_dir()), None
        )


def _git(*arguments: str, lines: Sequence[str] = ()) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        ["git", "--literal-pathspecs", *arguments],
        input="".join(f"{line}\n" for line in lines),
        capture_output=True,
        encoding="utf-8",
        errors="surrogateescape",
        env=without_repository_variables(os.environ) | {"GIT_NO_LAZY_FETCH": "1"},
    )


def _error_of(done: subprocess.CompletedProcess[str]) -> str:
    return " ".join(done.stderr.removeprefix("fatal: ").split())


def _valid(text: str) -> str:
    """An old commit's message may not be UTF-8."""
    return text.encode(errors="replace").decode()
