"""Sees each file that a process tree opens, through a seccomp listener. It slows every such call, so it is never timed.

The listening process must be an ancestor of the tree, or Yama refuses it the paths. A rank starts this file by its
path, so it uses the standard library only: LOG_FILE PROGRAM ARGUMENT...
"""

import ctypes
import errno
import fcntl
import json
import os
import re
import select
import signal
import socket
import stat
import struct
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, NamedTuple, TypedDict


class _Call(NamedTuple):
    """What a system call does, and which of its arguments hold the folder, the path and the flags."""

    action: str
    folder: int | None
    path: int
    flags: int | None = None


_OPENAT, _OPENAT2 = _Call("open", 0, 1, 2), _Call("open2", 0, 1, 2)
_EXECVE, _EXECVEAT = _Call("execute", None, 0), _Call("execute", 0, 1)
_STAT, _STATAT = _Call("stat", None, 0), _Call("stat", 0, 1)
_WRITE, _RENAME = _Call("write", None, 0), _Call("write", None, 1)
_RENAMEAT, _SYMLINKAT = _Call("write", 2, 3), _Call("write", 1, 2)
_X86_64 = {2: _Call("open", None, 0, 1), 257: _OPENAT, 437: _OPENAT2, 59: _EXECVE, 322: _EXECVEAT}
_X86_64 |= {76: _WRITE, 85: _WRITE, 82: _RENAME, 86: _RENAME, 88: _RENAME, 266: _SYMLINKAT}
_X86_64 |= {264: _RENAMEAT, 265: _RENAMEAT, 316: _RENAMEAT, 4: _STAT, 262: _STATAT, 332: _STATAT}
_AARCH64 = {56: _OPENAT, 437: _OPENAT2, 221: _EXECVE, 281: _EXECVEAT, 45: _WRITE, 36: _SYMLINKAT}
_AARCH64 |= {37: _RENAMEAT, 38: _RENAMEAT, 276: _RENAMEAT, 79: _STATAT, 291: _STATAT}
# The audit architecture, the number of seccomp(2), and the calls.
_MACHINES = {"x86_64": (0xC000003E, 317, _X86_64), "aarch64": (0xC00000B7, 277, _AARCH64)}

_LOAD, _JUMP_IF_EQUAL, _RETURN = 0x20, 0x15, 0x06
_ALLOW, _NOTIFY = 0x7FFF0000, 0x7FC00000
_SET_MODE_FILTER, _PR_SET_NO_NEW_PRIVS = 1, 38
# SPEC_ALLOW keeps older kernels from slowing the program with a Spectre mitigation.
_SPEC_ALLOW, _NEW_LISTENER, _WAIT_KILLABLE = 4, 8, 32
_FLAGS_TO_TRY = (_NEW_LISTENER | _SPEC_ALLOW | _WAIT_KILLABLE, _NEW_LISTENER | _SPEC_ALLOW)
_RECEIVE, _SEND, _SET_FLAGS = 0xC0502100, 0xC0182101, 0x40082104
_CONTINUE = _SYNC_WAKE_UP = 1
_NOTIFICATION = struct.Struct("=QIIiIQ6Q")
_RESPONSE = struct.Struct("=QqiI")
_AT_FDCWD = -100
_PATH_MAX = 4096
_PATIENCE_S = 5
# Beyond this, further files are not noted, which bounds the memory.
_MOST_PATHS = 100_000
# A helper such as `tee` may need a moment to finish after the program has.
_GRACE_FOR_HELPERS_S = 0.2

# These decide by a file's time whether to read it, so what they stat is an input.
BUILD_TOOLS = ("make", "gmake", "ninja", "ccache")
_NO_FILES = ("/proc/", "/sys/", "/dev/pts/", "/dev/fd/", "/dev/std")
_BYTECODE = re.compile(r"(.*?)(?:/__pycache__)?/([^/]+?)\.(?:cpython|pypy)-?\d+[^/]*\.pyc")
_INSTALLED_MODULE = re.compile(r"-packages/([A-Za-z]\w*)(?:/.*)?\.(?:py|so[.\d]*)$")
_LONGEST_IMPORT_STEP_S = 0.5
_libc = ctypes.CDLL(None, use_errno=True)
_M_ARENA_MAX = -8
_may_filter_a_thread = False
_Stamp = tuple[int, int, int]


class AccessLog(TypedDict):
    read: list[str]
    executed: list[str]
    # Those among `read` that a build tool has asked the time of.
    checked: list[str]
    absent: list[str]
    # Folders that were opened to read their names.
    listed: list[str]
    # A folder ends with a slash.
    written: list[str]
    opened_to_write: list[str]
    # Opened for writing, with nothing but their time changed as far as can be seen.
    touched: list[str]
    # Changed after they were read, and not by this tree.
    edited: list[str]
    # How long the tree has waited for the listener.
    delay_s: float
    # By installed package, about how long Python took to import it.
    imports_s: dict[str, float]
    # Why the access log is incomplete.
    problem: str
    # The listener has kept the program from working as it would have.
    interfered: bool
    # The names of those by which an MPI library finds its launcher.
    launcher_variables: list[str]


def allow_filtered_threads() -> None:
    """Call it before this process starts any thread.

    A filtered thread must not open a file while it holds the GIL, which the listener needs in order to answer.
    glibc would, when it first shrinks a thread's own heap, and Python before 3.11.5 keeps the GIL during vfork.
    """
    global _may_filter_a_thread
    if sys.version_info >= (3, 11, 5) and threading.active_count() == 1 and hasattr(_libc, "mallopt"):
        _may_filter_a_thread = _libc.mallopt(_M_ARENA_MAX, 1) == 1


def why_unavailable() -> str | None:
    """Tries it on a shell, since a sandbox may refuse any part of it, or kill the process that asks."""
    system = os.uname()
    if system.sysname != "Linux" or system.machine not in _MACHINES:
        return f"there is no listener for {system.sysname} on {system.machine}"
    if tuple(map(int, re.findall(r"\d+", system.release)[:2])) < (5, 5):
        return "the kernel is older than Linux 5.5"
    listener = Listener()
    try:
        code = subprocess.call(["/bin/sh", "-c", ":"], preexec_fn=listener.install, env={}, timeout=_PATIENCE_S)
    except (OSError, subprocess.SubprocessError):
        code = 1
    access_log = listener.finish()
    works = code == 0 and "/bin/sh" in access_log["executed"]
    return access_log["problem"] or (None if works else "a seccomp listener does not work here")


def source_of(path: str) -> str:
    """Python opens a module's bytecode, and only stats its source. PYTHONPYCACHEPREFIX puts any folder before it."""
    if not path.endswith(".pyc") or not (match := _BYTECODE.fullmatch(path)):
        return path
    source = f"{match[1]}/{match[2]}.py"
    if "/__pycache__/" in path:
        return source
    tails = (source[slash.start() :] for slash in re.finditer("/", source))
    return next(filter(os.path.isfile, tails), path)


def absolute(folder: str, path: str) -> str:
    """Links stay in the path, so that a moved link is noticed. Only those before a `..` must be followed."""
    before, dots, after = os.path.join(folder, path).rpartition("/../")
    return "/" + os.path.normpath(f"{os.path.realpath(before + dots)}/{after}" if dots else after).lstrip("/")


def stamp_of(path: str) -> _Stamp | None:
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns


class Listener:
    """Start any number of processes with `popen`, or with `install` as their `preexec_fn`. Then call `finish`."""

    def __init__(self, *, with_stats: bool = False) -> None:
        architecture, self._seccomp, self._calls = _MACHINES[os.uname().machine]
        numbers = [number for number, call in self._calls.items() if with_stats or call.action != "stat"]
        program = [(_LOAD, 0, 0, 4), (_JUMP_IF_EQUAL, 0, len(numbers) + 1, architecture), (_LOAD, 0, 0, 0)]
        program += [(_JUMP_IF_EQUAL, len(numbers) - index, 0, number) for index, number in enumerate(numbers)]
        program += [(_RETURN, 0, 0, _ALLOW), (_RETURN, 0, 0, _NOTIFY)]
        self._program = b"".join(struct.pack("=HBBI", *line) for line in program)
        self._code = ctypes.create_string_buffer(self._program)
        self._filter = struct.pack("HP", len(program), ctypes.addressof(self._code))
        self._ours, self.inbox = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self._read: dict[str, _Stamp | None] = {}
        self._written: dict[str, _Stamp | None] = {}
        self._executed: set[str] = set()
        self._opened: set[str] = set()
        self._checked: set[str] = set()
        self._listed: set[str] = set()
        self._replaced: set[str] = set()
        # What a rename or a link has given a name to.
        self._named: set[str] = set()
        self._delay_s = self._asked_at = 0.0
        self._imports_s: dict[str, float] = {}
        # The package whose module was opened last, and the time without the listener's delay at which that was.
        self._importing = ("", 0.0)
        self._is_idle = threading.Event()
        self._problem = ""
        self._interfered = False
        self._blocks_privileges = False
        self._starter: ThreadPoolExecutor | None = None
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def popen(self, argv: Sequence[str], **options: Any) -> "subprocess.Popen[bytes]":
        """A filter holds for one thread and its children, which spares this large process a slow fork."""
        if not _may_filter_a_thread:
            return subprocess.Popen(argv, preexec_fn=self.install, **options)
        # It lives until `finish`, since a program may ask for a signal at the end of its parent thread.
        self._starter = self._starter or ThreadPoolExecutor(1, initializer=self.install)
        return self._starter.submit(lambda: subprocess.Popen(argv, **options)).result()

    def install(self) -> None:
        """Filters the calling thread. Where the kernel refuses, the program runs unobserved."""
        descriptor, message = self._add_filter(), b"privileged"
        if descriptor < 0 and ctypes.get_errno() == errno.EACCES:  # Without CAP_SYS_ADMIN, setuid must be given up.
            _libc.prctl(_PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
            descriptor, message = self._add_filter(), b"unprivileged"
        with suppress(OSError):  # The listener has died, which `finish` reports.
            if descriptor < 0:
                self.inbox.send(os.strerror(ctypes.get_errno()).encode())
            else:
                socket.send_fds(self.inbox, [message], [descriptor])
        if descriptor >= 0:
            os.close(descriptor)

    def filter_description(self) -> dict[str, object]:
        """For a process that filters itself, and then sends its descriptor to `inbox`."""
        return {"call": self._seccomp, "mode": _SET_MODE_FILTER, "flags": _FLAGS_TO_TRY, "program": self._program.hex()}

    def _add_filter(self) -> int:
        for flags in _FLAGS_TO_TRY:
            descriptor: int = _libc.syscall(self._seccomp, _SET_MODE_FILTER, flags, self._filter)
            if descriptor >= 0 or ctypes.get_errno() != errno.EINVAL:  # Else the kernel is older than 5.19.
                break
        return descriptor

    def finish(self, patience_s: float = 0) -> AccessLog:
        """A process that still runs after `patience_s` can open no more files."""
        if self._starter:
            self._starter.shutdown(wait=False)
        self._is_idle.wait(patience_s)
        with suppress(OSError):  # The listener has died.
            self.inbox.shutdown(socket.SHUT_WR)
        self._thread.join(_PATIENCE_S)
        self.inbox.close()
        before, read = dict(self._written), dict(self._read)
        now = {path: stamp_of(path) for path in before.keys() | read.keys()}
        changed = {path for path, stamp in before.items() if now[path] != stamp}
        touched = {path for path in changed - self._replaced if _is_same_size(before[path], now[path])}
        written = changed - touched
        written -= {path for path in self._named if os.path.islink(path)}
        folders = tuple(f"{path}/" for path in written if os.path.isdir(path))
        # The same file may be written under one name and read under another.
        real = {now[path]: os.path.realpath(path) for path in written if now[path]}
        aliases = {path for path in read if now[path] in real and real[now[path]] == os.path.realpath(path)}
        written |= aliases | {path for path in read if path.startswith(folders)}
        files = [path for path, stamp in read.items() if stamp and path not in written and os.path.isfile(path)]
        return AccessLog(
            read=files,
            executed=[path for path in set(self._executed) if now.get(path)],
            checked=[path for path in files if path in self._checked],
            absent=[path for path in self._opened - before.keys() if not read[path] and not now[path]],
            listed=list(self._listed),
            written=[*filter(os.path.isfile, written), *folders],
            opened_to_write=list(before),
            touched=list(touched),
            edited=[path for path in files if now[path] != read[path] and path not in touched],
            delay_s=self._delay_s,
            imports_s=dict(self._imports_s),
            problem=self._problem,
            interfered=self._interfered,
            launcher_variables=[name for name in os.environ if name.startswith(("PMI", "OMPI_COMM_"))],
        )

    def _serve(self) -> None:
        poller, descriptors = select.poll(), []
        try:
            poller.register(self._ours, select.POLLIN)
            while True:
                for descriptor, events in poller.poll():
                    if descriptor == self._ours.fileno():
                        message, received, _, _ = socket.recv_fds(self._ours, 256, 1)
                        if not message:
                            return
                        descriptors += received
                        self._accept(message, received, poller)
                    elif events & select.POLLIN:
                        self._answer(descriptor)
                    else:
                        poller.unregister(descriptor)
                        self._is_idle.set()
        except Exception as error:  # noqa: BLE001 - the access log reports it, and the step is repeated
            self._problem, self._interfered = f"the listener failed: {error!r}", True
        finally:
            # With its listener closed, a call fails at once instead of waiting for ever.
            self._ours.close()
            for descriptor in descriptors:
                os.close(descriptor)

    def _accept(self, message: bytes, received: list[int], poller: "select.poll") -> None:
        self._blocks_privileges |= message == b"unprivileged"
        if not received:
            self._problem = f"the kernel refused a seccomp listener ({message.decode()})"
        for descriptor in received:
            os.set_inheritable(descriptor, False)
            with suppress(OSError):  # It only makes the answers faster, from Linux 6.6.
                fcntl.ioctl(descriptor, _SET_FLAGS, _SYNC_WAKE_UP)
            poller.register(descriptor, select.POLLIN)

    def _answer(self, descriptor: int) -> None:
        buffer = bytearray(_NOTIFICATION.size)
        with suppress(FileNotFoundError, InterruptedError):  # The caller was killed or interrupted while it waited.
            fcntl.ioctl(descriptor, _RECEIVE, buffer)
            identifier, pid, _, number, _, _, *arguments = _NOTIFICATION.unpack(buffer)
            self._asked_at = time.perf_counter()
            try:
                self._note(pid, self._calls[number], arguments)
            except PermissionError:
                self._problem = "the kernel does not let warpsweep read the paths that a process opens"
            except (OSError, OverflowError):  # The caller has gone, or passed a bad pointer or descriptor.
                pass
            while _libc.ioctl(descriptor, ctypes.c_ulong(_SEND), _RESPONSE.pack(identifier, 0, 0, _CONTINUE)) < 0:
                if (number := ctypes.get_errno()) != errno.EINTR:
                    raise OSError(number, os.strerror(number))
            self._delay_s += time.perf_counter() - self._asked_at

    def _note(self, pid: int, call: _Call, arguments: list[int]) -> None:
        if call.action == "stat" and _read_proc(pid, "comm", 0, 16).strip().decode(errors="replace") not in BUILD_TOOLS:
            return
        path = _path_of(pid, call, arguments)
        if path and call.action == "execute" and self._blocks_privileges and _gains_privileges(path):
            self._problem, self._interfered = f"{os.path.basename(path)} needs privileges", True
        if not path or path.startswith(_NO_FILES) or not self._is_noted(pid, path):
            return
        flags = 0 if call.flags is None else arguments[call.flags]
        if call.action == "open2":
            flags = int.from_bytes(_read_proc(pid, "mem", flags, 8), "little")
        if not flags & (os.O_DIRECTORY | os.O_PATH):
            self._add(call.action, path, flags)
        elif not flags & os.O_PATH and len(self._listed) < _MOST_PATHS:
            self._listed.add(path)

    def _add(self, action: str, path: str, flags: int) -> None:
        if action == "write":
            self._named.add(path)
        elif self._named and self._is_behind_own_link(path):
            path = os.path.realpath(path)
        if (action == "write" or flags & (os.O_ACCMODE | os.O_CREAT)) and path not in self._written:
            self._written[path] = stamp_of(path)
        if action == "write" or flags & os.O_TRUNC:
            self._replaced.add(path)
        elif not flags & os.O_WRONLY:
            if (source := source_of(path)) not in self._read:
                self._read[source] = stamp_of(source)
            self._time_import(source)
            (self._checked if action == "stat" else self._opened).add(source)
        if action == "execute":
            self._executed.add(path)

    def _time_import(self, path: str) -> None:
        """A package's import lasts until the next module is opened, unless that is long after."""
        if not (module := _INSTALLED_MODULE.search(path)):
            return
        (package, since), now = self._importing, self._asked_at - self._delay_s
        if package and now - since < _LONGEST_IMPORT_STEP_S:
            self._imports_s[package] = self._imports_s.get(package, 0) + now - since
        self._importing = (module[1] if path.endswith(".py") else package, now)

    def _is_behind_own_link(self, path: str) -> bool:
        """A link that the tree has made is no input, but the file that it leads to is."""
        above = (path[: end.start()] for end in re.finditer("/|$", path))
        return any(name in self._named and os.path.islink(name) for name in above)

    def _is_noted(self, pid: int, path: str) -> bool:
        if path in self._read or path in self._written:
            return True
        if len(self._read) + len(self._written) >= _MOST_PATHS:
            self._problem = self._problem or f"more than {_MOST_PATHS:,} files were opened"
            return False
        # In a container, the same path may be a file of the image.
        return stamp_of(f"/proc/{pid}/root{path}") == stamp_of(path) or _is_in_our_mounts(pid)


def _is_in_our_mounts(pid: int) -> bool:
    return stamp_of(f"/proc/{pid}/root") == stamp_of("/")


def _is_same_size(before: _Stamp | None, after: _Stamp | None) -> bool:
    return before is not None and after is not None and before[:2] == after[:2]


def _read_proc(pid: int, name: str, offset: int, size: int) -> bytes:
    descriptor = os.open(f"/proc/{pid}/{name}", os.O_RDONLY)
    try:
        return os.pread(descriptor, size, offset)
    finally:
        os.close(descriptor)


def _path_of(pid: int, call: _Call, arguments: list[int]) -> str | None:
    path = os.fsdecode(_read_proc(pid, "mem", arguments[call.path], _PATH_MAX).partition(b"\0")[0])
    if not path or path.startswith("/"):
        return path and absolute("/", path)
    descriptor = _AT_FDCWD if call.folder is None else ctypes.c_int(arguments[call.folder]).value
    folder = os.readlink(f"/proc/{pid}/cwd" if descriptor == _AT_FDCWD else f"/proc/{pid}/fd/{descriptor}")
    return absolute(folder, path) if folder.startswith("/") else None


def _gains_privileges(path: str) -> bool:
    try:
        return bool(os.stat(path).st_mode & (stat.S_ISUID | stat.S_ISGID)) or "security.capability" in os.listxattr(
            path
        )
    except OSError:  # It does not exist, or its file system has no attributes.
        return False


def _run_as_a_rank(access_log_file: str, argv: list[str]) -> int:
    listener = Listener() if why_unavailable() is None else None
    try:
        # MPI_Init may need a descriptor that the launcher has left open.
        process = subprocess.Popen(argv, preexec_fn=listener.install if listener else None, close_fds=False)
    except OSError as error:
        print(f"{error.filename}: {error.strerror}", file=sys.stderr)
        return 127
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda received, _frame: process.send_signal(received))
    code = process.wait()
    if listener:
        # A missing access log is noticed by whoever reads it.
        with suppress(OSError), open(access_log_file, "w") as file:
            json.dump(listener.finish(_GRACE_FOR_HELPERS_S), file)
    if code < 0:
        with suppress(OSError):  # SIGKILL has no handler.
            signal.signal(-code, signal.SIG_DFL)
        os.kill(os.getpid(), -code)
    return code


if __name__ == "__main__":
    sys.exit(_run_as_a_rank(sys.argv[1], sys.argv[2:]))
