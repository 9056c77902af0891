"""Checks a commit out into a folder of its own. The user's repository is only read."""

import shutil
from collections.abc import Callable, Mapping
from pathlib import Path

from warpsweep.locks import locked
from warpsweep.model.commits import SHORT_HASH, Checkout, without_repository_variables
from warpsweep.runner.process.supervisor import Launch

# The user's hooks are meant for their own working trees.
_GIT = ("git", "-c", "core.hooksPath=/dev/null")

RunStep = Callable[[str, Launch], None]


def check_out(checkout: Checkout, folder: Path, variables: Mapping[str, str], run: RunStep) -> None:
    """Replaces `folder`. A clone borrows the repository's objects, and lets a build call `git describe`."""
    if folder.exists():
        shutil.rmtree(folder)
    (log := folder.with_suffix(".git.log")).unlink(missing_ok=True)
    what, variables = f"Checking out {checkout[0].commit[:SHORT_HASH]}", without_repository_variables(variables)
    for clone in checkout:
        target = str((folder / clone.path).absolute())
        for arguments in (
            ("clone", "--quiet", "--shared", "--no-checkout", "--", clone.git_dir, target),
            ("-C", target, "checkout", "--quiet", "--force", "--detach", clone.commit),
        ):
            run(what, Launch([*_GIT, *arguments], variables, log))
    log.unlink(missing_ok=True)


def shared_checkout(checkout: Checkout, root: Path, variables: Mapping[str, str], run: RunStep) -> Path:
    """For a program that needs no build, so that all points of a commit can use one folder."""
    name = checkout[0].commit + ("-with-submodules" if checkout[1:] else "")
    folder, draft = root / name, root / f"{name}.part"
    root.mkdir(parents=True, exist_ok=True)
    with locked(root / f"{name}.lock", when_busy=lambda: print(f"Waiting for the checkout {name}.", flush=True)):
        if not folder.is_dir():
            check_out(checkout, draft, variables, run)
            draft.rename(folder)
    return folder
