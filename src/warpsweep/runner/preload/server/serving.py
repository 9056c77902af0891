"""Forks once for each run, and makes the fork that run.

Standard input is a socket to the job, and the parent ends when that closes. Each message is a line of JSON.
"""

from __future__ import annotations

import atexit
import builtins
import ctypes
import errno
import fcntl
import gc
import importlib.machinery
import json
import os
import runpy
import socket
import sys
import types
import weakref
from typing import Any

from .arguments import Arguments, WatchedArguments
from .ending import file_objects, keep_torch_operators, shut_down, skip_destructors
from .imports import import_all
from .process import fork, libc, loaded_files

_PR_SET_NO_NEW_PRIVS = 38


def _send(channel: socket.socket, message: dict[str, object]) -> None:
    channel.sendall(json.dumps(message).encode() + b"\n")


def _receive(channel: socket.socket) -> tuple[Any, list[int]]:
    """A message, and the descriptors that came with it. None once the job has closed its end."""
    data, descriptors, _, _ = socket.recv_fds(channel, 2**16, 2)
    while data and not data.endswith(b"\n"):
        data = data + more if (more := channel.recv(2**16)) else b""
    return json.loads(data) if data else None, descriptors


def _serve(control: socket.socket) -> socket.socket | None:
    """Returns in each fork, with its channel to the job. In the parent it returns None, at the job's end."""
    while descriptors := _receive(control)[1]:
        channel = socket.socket(fileno=descriptors[0])
        if (between := fork()) == 0:
            # The fork is left an orphan, and so becomes a child of the job, which times it like any program.
            if fork():
                os._exit(0)
            control.close()
            return channel
        channel.close()
        os.waitpid(between, 0)
        _send(control, {})
    return None


def _reopen_files() -> None:
    """Forks would otherwise share the position in each file that a module has left open."""
    for descriptor in map(int, os.listdir("/proc/self/fd")):
        if os.path.isfile(path := f"/proc/self/fd/{descriptor}"):
            flags = fcntl.fcntl(descriptor, fcntl.F_GETFL) & (os.O_ACCMODE | os.O_APPEND | os.O_DIRECT)
            if flags & os.O_ACCMODE != os.O_WRONLY:
                os.lseek(own := os.open(path, flags), os.lseek(descriptor, 0, os.SEEK_CUR), os.SEEK_SET)
                os.dup2(own, descriptor, inheritable=os.get_inheritable(descriptor))
                os.close(own)


def _add_filter(seccomp: dict[str, Any], listener: socket.socket) -> None:
    """As `Listener.install`, whose module this Python may not have."""
    code = ctypes.create_string_buffer(bytes.fromhex(seccomp["program"]))

    class Program(ctypes.Structure):
        _fields_ = (("length", ctypes.c_ushort), ("code", ctypes.c_void_p))

    program = ctypes.byref(Program(len(code) // 8, ctypes.addressof(code)))
    for message in (b"privileged", b"unprivileged"):
        for flags in seccomp["flags"]:
            if (descriptor := libc.syscall(seccomp["call"], seccomp["mode"], flags, program)) >= 0:
                socket.send_fds(listener, [message], [descriptor])
                os.close(descriptor)
                return
        if ctypes.get_errno() != errno.EACCES:
            break
        libc.prctl(_PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    listener.send(os.strerror(ctypes.get_errno()).encode())


def _become_a_run(channel: socket.socket, arguments: Arguments) -> dict[str, Any]:
    """Waits until the run is to start, and returns what to run."""
    os.setsid()
    _reopen_files()
    with channel:
        _send(channel, {"pid": os.getpid()})
        start, descriptors = _receive(channel)
    if start is None:
        os._exit(0)
    for stream in (1, 2):
        os.dup2(descriptors[0], stream)
    os.close(descriptors[0])
    os.chdir(start["cwd"])
    os.environ.update(start["variables"], WARPSWEEP_FORKED="1")
    arguments.__class__ = Arguments
    arguments[:] = start["argv"]
    sys.argv = arguments
    if start["seccomp"]:
        with socket.socket(fileno=descriptors[1]) as listener:
            _add_filter(start["seccomp"], listener)
    return dict(start)


def _run(mode: str, target: str) -> None:
    """As Python itself does it, in the module __main__."""
    if mode == "-m":
        runpy._run_module_as_main(target)  # type: ignore[attr-defined]
        return
    scope = vars(sys.modules["__main__"])
    if mode == "-c":
        code = compile(target, "<string>", "exec", dont_inherit=True)
    else:
        path = os.path.join(os.getcwd(), target)
        loader = importlib.machinery.SourceFileLoader("__main__", path)
        scope.update(__file__=path, __cached__=None, __loader__=loader)
        code = compile(loader.get_data(path), path, "exec", dont_inherit=True)
    exec(code, scope)


def _point_at_nothing(*streams: int) -> None:
    nothing = os.open(os.devnull, os.O_RDWR)
    for stream in streams:
        os.dup2(nothing, stream)
    os.close(nothing)


def main() -> None:
    control = socket.socket(fileno=os.dup(0))
    _point_at_nothing(0)
    job = _receive(control)[0]
    if not (sys.flags.isolated or getattr(sys.flags, "safe_path", False)):
        sys.path[0] = job["first_on_path"]
    # Before the imports, since multiprocessing keeps the module that it finds.
    sys.modules[f"{__package__}.__main__"] = sys.modules["__main__"]
    sys.modules["__main__"] = program = types.ModuleType("__main__")
    vars(program).update(__builtins__=builtins)
    sys.argv = arguments = WatchedArguments([job["name"]])
    atexit.register(shut_down, set(sys.modules), parents_files := list[Any]())
    refusal, seeds = import_all(job["modules"])
    parents_files += map(weakref.ref, file_objects())
    sys.stdout.flush()
    sys.stderr.flush()
    libc.fflush(None)
    _point_at_nothing(1, 2)
    skip_destructors()
    keep_torch_operators()
    # A fork's collector would otherwise touch every object of the parent, and so copy most of its memory.
    gc.freeze()
    _send(control, {"refusal": refusal, "files": loaded_files()})
    if refusal or (channel := _serve(control)) is None:
        os._exit(0)
    seeds.renew()
    start = _become_a_run(channel, arguments)
    _run(start["mode"], start["target"])
