"""The parent process: imports the modules, and then forks once for each run.

The program's own Python starts this file, so it keeps to the standard library of Python 3.9. Its standard input is a
socket to the job, and it ends when that closes. Each message is a line of JSON.
"""

from __future__ import annotations

import atexit
import builtins
import ctypes
import errno
import fcntl
import gc
import importlib.machinery
import importlib.util
import io
import json
import os
import re
import runpy
import socket
import sys
import traceback
import types
import warnings
import weakref
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

_OWN_NAME = "_warpsweep_parent"
# Their exit handlers run after ours, and need their globals.
_BEFORE_US = {*sys.modules, _OWN_NAME}
_FOLDER = os.path.dirname(__file__)
_OMP_PAUSE_SOFT = 1
_PR_SET_NO_NEW_PRIVS = 38
_INSTALLED = ("/usr/lib", "/lib", "/usr/local/cuda", os.path.join(sys.base_prefix, "lib"), os.path.dirname(os.__file__))
_DEFINITIONS = (types.ModuleType, types.FunctionType, type)
# The base of io.IOBase, whose own test of each object is slow.
_FILE = io.IOBase.__mro__[1]
_libc = ctypes.CDLL(None, use_errno=True)


class _Arguments(list):  # type: ignore[type-arg]
    """A module may keep sys.argv under a name of its own, so each fork fills the same list."""

    def __reduce__(self) -> tuple[Any, ...]:
        """multiprocessing sends it to the processes that it spawns, which lack this class."""
        return list, (list(self),)


def _is_called_by_user() -> bool:
    """Rather than by an installed package. The standard library counts as whoever has called it."""
    passed_over = (os.path.dirname(os.__file__) + os.sep, _FOLDER + os.sep, "<")
    files = (frame.f_code.co_filename for frame, _ in traceback.walk_stack(sys._getframe(1)))
    caller = next((name for name in files if "-packages/" in name or not name.startswith(passed_over)), None)
    return caller is not None and "-packages/" not in caller


class _WatchedArguments(_Arguments):
    """Notes when one of the user's modules looks at the arguments, which no parent has."""

    was_read = False

    def _note(self) -> None:
        _WatchedArguments.was_read |= _is_called_by_user()

    def __getitem__(self, index: Any) -> Any:
        if index != 0:
            self._note()
        return super().__getitem__(index)

    def __iter__(self) -> Iterator[str]:
        self._note()
        return super().__iter__()

    def __len__(self) -> int:
        self._note()
        return super().__len__()

    def __contains__(self, word: object) -> bool:
        self._note()
        return super().__contains__(word)


def _send(channel: socket.socket, message: dict[str, object]) -> None:
    channel.sendall(json.dumps(message).encode() + b"\n")


def _receive(channel: socket.socket) -> tuple[Any, list[int]]:
    """A message, and the descriptors that came with it. None once the job has closed its end."""
    data, descriptors, _, _ = socket.recv_fds(channel, 2**16, 2)
    while data and not data.endswith(b"\n"):
        data = data + more if (more := channel.recv(2**16)) else b""
    return json.loads(data) if data else None, descriptors


def _mapped_files() -> set[str]:
    with open("/proc/self/maps", "rb") as maps:
        return set(re.findall(r"(?m)^[^/\n]+(/.*)", os.fsdecode(maps.read())))


def _loaded_libraries(name: str) -> list[ctypes.CDLL]:
    paths = (path for path in _mapped_files() if re.search(rf"/{name}(-\w+)?\.so[.\d]*$", path))
    return [ctypes.CDLL(path) for path in paths]


def _beside(name: str) -> Any:
    """A module by its path, since this Python may not have warpsweep."""
    spec = importlib.util.spec_from_file_location(name, os.path.join(_FOLDER, f"{name}.py"))
    assert spec is not None
    assert spec.loader is not None
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module


def _why_not_to_fork() -> str | None:
    # A fork would wait for ever for the threads of GNU OpenMP's pool.
    for library in _loaded_libraries("libgomp") if len(os.listdir("/proc/self/task")) > 1 else ():
        if hasattr(library, "omp_pause_resource_all"):
            library.omp_pause_resource_all(_OMP_PAUSE_SOFT)
    # The call fails until cuInit has been called, and starts nothing.
    if any(driver.cuDeviceGetCount(ctypes.byref(ctypes.c_int())) == 0 for driver in _loaded_libraries("libcuda")):
        return "starts CUDA, which a fork cannot use. Even torch.cuda.is_available() does that"
    if len(sys._current_frames()) > 1:
        return "starts a thread, which a fork would lack"
    if _WatchedArguments.was_read:
        return "reads the command's arguments, which differ from run to run"
    with suppress(ChildProcessError):  # It has no child.
        if os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT) is None:
            return "starts a process, which all forks would share"
    return None


def _hash_triton() -> None:
    """Triton hashes its own compiler, of hundreds of MB, at each process's first kernel. It keeps the answer."""
    for name in ("triton.runtime.cache", "triton.compiler.compiler"):
        if hash_itself := getattr(sys.modules.get(name), "triton_key", None):
            hash_itself()


def _import(modules: list[str], shared_files: Any) -> str | None:
    """Returns why the runs cannot be forked, if they cannot."""
    for name in modules:
        try:
            importlib.import_module(name)
            _hash_triton()
        except (Exception, SystemExit) as error:  # noqa: BLE001 - it becomes the run's reason
            traceback.print_exc()
            if not _WatchedArguments.was_read:
                return f"{name} cannot be imported: {type(error).__name__}: {error}"
        if why := _why_not_to_fork() or shared_files.why_not_to_fork():
            return f"importing {name} {why}. Move that into a function, or leave {name} out of 'preload'"
    return None


def _files_of_modules() -> dict[str, str]:
    modules = (item for item in list(sys.modules.items()) if issubclass(type(item[1]), types.ModuleType))
    # Not getattr, which would wake a lazy module.
    scopes = ((name, types.ModuleType.__getattribute__(module, "__dict__")) for name, module in modules)
    return {name: path for name, scope in scopes if isinstance(path := scope.get("__file__"), str) and os.sep in path}


def _is_installed(path: str) -> bool:
    return "-packages/" in path or path.startswith(_INSTALLED)


def _loaded_files() -> list[str]:
    return sorted(filter(os.path.isfile, {*map(os.path.abspath, _files_of_modules().values()), *_mapped_files()}))


def _fork() -> int:
    with warnings.catch_warnings():  # Python warns of the threads of libraries, which are seen to here.
        warnings.simplefilter("ignore", DeprecationWarning)
        return os.fork()


def _skip_destructors() -> None:
    """Those of the parent's libraries take longer than many a run. Handlers that a fork adds come first, and still run.

    A library of the user's own may write its output in one. They then stay, unless they would wait for ever for a
    thread that no fork has, as after torch.set_num_threads.
    """
    if not all(_is_installed(path) for path in _mapped_files() if ".so" in path):
        # OpenBLAS, for one, ends its threads at a fork.
        if (trial := _fork()) == 0:
            os._exit(0)
        os.waitpid(trial, 0)
        if len(os.listdir("/proc/self/task")) == 1:
            return
    if hasattr(_libc, "on_exit"):
        _libc.on_exit(_libc._exit, None)
        _libc.__cxa_atexit(_libc.fflush, None, None)


def _keep_torch_operators() -> None:
    """Each fork would otherwise unregister them one by one at its end."""
    for finalizer in list(weakref.finalize._registry):  # type: ignore[attr-defined]
        if (call := finalizer.peek()) and getattr(call[1], "__module__", None) == "torch.library":
            finalizer.atexit = False


def _files() -> list[Any]:
    """Python's file objects. In a fork, only its own."""
    return [found for found in gc.get_objects() if issubclass(type(found), _FILE)]


def _flush(files: Iterable[Any]) -> None:
    for file in files:
        try:
            with suppress(ValueError):  # It is closed.
                file.flush()
        except Exception:  # noqa: BLE001 - Python too only prints an error at this point
            traceback.print_exc()


def _shut_down(parents_files: list[weakref.ref[Any]]) -> None:
    """The last exit handler. It frees what the user's modules hold, which closes their files, and leaves the rest."""
    for library in _loaded_libraries("libgfortran"):
        library._gfortran_flush_i4(None)
    if len(sys._current_frames()) > 1:  # A daemon thread still needs its globals, so Python ends in its own way.
        gc.unfreeze()
        return
    files = _files_of_modules()
    own = [sys.modules[name] for name, path in files.items() if not _is_installed(path) and name not in _BEFORE_US]
    # The collector frees a cycle in any order, and may close a file before its buffer. So the files go afterwards.
    held = [*_files(), *(file() for file in parents_files)]
    for scope in map(vars, [sys.modules["__main__"], *reversed(own)]):
        for name in reversed(list(scope)):
            if not name.startswith("__") and not issubclass(type(scope.get(name)), _DEFINITIONS):
                scope.pop(name, None)
    gc.collect()
    _flush(file for file in held if file is not None)
    held.clear()
    left = [sys.modules.pop(name) for name, path in files.items() if "-packages/" in path and name != "__main__"]
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(left))


def _serve(control: socket.socket) -> socket.socket | None:
    """Returns in each fork, with its channel to the job. In the parent it returns None, at the job's end."""
    while descriptors := _receive(control)[1]:
        channel = socket.socket(fileno=descriptors[0])
        if (between := _fork()) == 0:
            # The fork is left an orphan, and so becomes a child of the job, which times it like any program.
            if _fork():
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
            if (descriptor := _libc.syscall(seccomp["call"], seccomp["mode"], flags, program)) >= 0:
                socket.send_fds(listener, [message], [descriptor])
                os.close(descriptor)
                return
        if ctypes.get_errno() != errno.EACCES:
            break
        _libc.prctl(_PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    listener.send(os.strerror(ctypes.get_errno()).encode())


def _become_a_run(channel: socket.socket, arguments: _Arguments) -> dict[str, Any]:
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
    arguments.__class__ = _Arguments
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
    seeds, shared_files = _beside("seeds").Seeds(), _beside("shared_files").SharedFiles(_is_called_by_user)
    # A container may let it write nowhere else.
    _beside("bytecode").keep_bytecode(os.path.join(_FOLDER, "__pycache__"))
    if not (sys.flags.isolated or getattr(sys.flags, "safe_path", False)):
        sys.path[0] = job["first_on_path"]
    # Before the imports, since multiprocessing keeps the module that it finds.
    sys.modules[_OWN_NAME] = sys.modules["__main__"]
    sys.modules["__main__"] = program = types.ModuleType("__main__")
    vars(program).update(__builtins__=builtins)
    sys.argv = arguments = _WatchedArguments([job["name"]])
    atexit.register(_shut_down, parents_files := list[Any]())
    refusal = _import(job["modules"], shared_files)
    shared_files.end_imports()
    seeds.end_imports(gc.get_objects())
    parents_files += map(weakref.ref, _files())
    sys.stdout.flush()
    sys.stderr.flush()
    _libc.fflush(None)
    _point_at_nothing(1, 2)
    _skip_destructors()
    _keep_torch_operators()
    # A fork's collector would otherwise touch every object of the parent, and so copy most of its memory.
    gc.freeze()
    _send(control, {"refusal": refusal, "files": _loaded_files()})
    if refusal or (channel := _serve(control)) is None:
        os._exit(0)
    seeds.renew()
    start = _become_a_run(channel, arguments)
    _run(start["mode"], start["target"])


if __name__ == "__main__":
    main()
