"""File locks that work across nodes."""

import errno
import fcntl
import os
import secrets
import shutil
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import TextIO

_MOUNTS = Path("/proc/self/mounts")
# With these options, Lustre and NFS grant a lock without telling the other nodes.
_LOCAL_LOCKS = {"localflock", "nolock", "local_lock=all", "local_lock=posix"}
_RENEW_EVERY_S = 5
# Well above the minute for which NFS may show an old time.
LEASE_S = 180


@contextmanager
def locked(path: Path, when_busy: Callable[[], None]) -> Iterator[TextIO]:
    """Hold a lock that ends with this process, however it ends. `when_busy` may raise rather than wait.

    A POSIX lock, since GPFS keeps flock to one node. Opening the file again in this process would release it.
    Where the file system has no such locks across nodes, a lease takes its place.
    """
    with path.open("a") as file, ExitStack() as stack:
        needs_lease = _has_local_locks(path.parent.resolve())
        try:
            fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except (BlockingIOError, PermissionError):
            when_busy()
            fcntl.lockf(file, fcntl.LOCK_EX)
        except OSError as error:
            if error.errno not in (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP):
                raise
            needs_lease = True
        if needs_lease:
            stack.enter_context(_leased(path.with_name(f".{path.name}.lease"), when_busy))
        yield file


@cache
def _has_local_locks(folder: Path) -> bool:
    rows = [line.split() for line in _MOUNTS.read_text(errors="replace").splitlines()] if _MOUNTS.exists() else []
    options = {Path(row[1].replace(r"\040", " ")): row[3].split(",") for row in rows}
    return not _LOCAL_LOCKS.isdisjoint(next((options[up] for up in (folder, *folder.parents) if up in options), ()))


@contextmanager
def _leased(lease: Path, when_busy: Callable[[], None]) -> Iterator[None]:
    """The lease is a folder with one file, which names its holder. A folder can be renamed only over an empty one."""
    holder = f"{socket.gethostname()} {os.getpid()}"
    if any(token.name.startswith(f"{holder} ") for token in _tokens(lease)):
        # As with a POSIX lock, a process does not wait for itself.
        yield
        return
    name = f"{holder} {secrets.token_hex(4)}"
    _acquire(lease, name, when_busy)
    released = threading.Event()

    def renew() -> None:
        while not released.wait(_RENEW_EVERY_S):
            with suppress(OSError):  # The file system may be away for a moment, and the next turn tries again.
                os.utime(lease / name)

    threading.Thread(target=renew, daemon=True).start()
    try:
        yield
    finally:
        released.set()
        (lease / name).unlink(missing_ok=True)
        with suppress(OSError):  # The next holder has moved in.
            lease.rmdir()


def _acquire(lease: Path, name: str, when_busy: Callable[[], None]) -> None:
    draft, has_said = lease.with_name(f"{lease.name}-{secrets.token_hex(4)}"), False
    draft.mkdir()
    try:
        while True:
            (draft / name).touch()
            # By the file system's clock, since those of two nodes may differ.
            now = (draft / name).stat().st_mtime
            for token in _tokens(lease):
                with suppress(FileNotFoundError):
                    if _has_died_here(token.name) or now - token.stat().st_mtime > LEASE_S:
                        token.unlink()
            try:
                draft.rename(lease)
                return
            except OSError as error:
                if error.errno not in (errno.ENOTEMPTY, errno.EEXIST):
                    raise
            if not has_said:
                has_said = True
                when_busy()
            time.sleep(0.5)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _tokens(lease: Path) -> list[Path]:
    try:
        return list(lease.iterdir())
    except FileNotFoundError:
        return []


def _has_died_here(name: str) -> bool:
    import psutil

    host, pid, *_ = (*name.split(" "), "")
    return host == socket.gethostname() and not psutil.pid_exists(int(pid))
