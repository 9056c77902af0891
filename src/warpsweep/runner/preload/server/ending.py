"""Ends a fork quickly, and with all of its output written."""

from __future__ import annotations

import ctypes
import gc
import io
import os
import sys
import traceback
import types
import weakref
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from .process import files_of_modules, fork, is_installed, libc, loaded_libraries, mapped_files

_DEFINITIONS = (types.ModuleType, types.FunctionType, type)
# The base of io.IOBase, whose own test of each object is slow.
_FILE = io.IOBase.__mro__[1]


def skip_destructors() -> None:
    """Those of the parent's libraries take longer than many a run. Handlers that a fork adds come first, and still run.

    A library of the user's own may write its output in one. They then stay, unless they would wait for ever for a
    thread that no fork has, as after torch.set_num_threads.
    """
    if not all(is_installed(path) for path in mapped_files() if ".so" in path):
        # OpenBLAS, for one, ends its threads at a fork.
        if (trial := fork()) == 0:
            os._exit(0)
        os.waitpid(trial, 0)
        if len(os.listdir("/proc/self/task")) == 1:
            return
    if hasattr(libc, "on_exit"):
        libc.on_exit(libc._exit, None)
        libc.__cxa_atexit(libc.fflush, None, None)


def keep_torch_operators() -> None:
    """Each fork would otherwise unregister them one by one at its end."""
    for finalizer in list(weakref.finalize._registry):  # type: ignore[attr-defined]
        if (call := finalizer.peek()) and getattr(call[1], "__module__", None) == "torch.library":
            finalizer.atexit = False


def file_objects() -> list[Any]:
    """Python's file objects. In a fork, only its own."""
    return [found for found in gc.get_objects() if issubclass(type(found), _FILE)]


def _flush(files: Iterable[Any]) -> None:
    for file in files:
        try:
            with suppress(ValueError):  # It is closed.
                file.flush()
        except Exception:  # noqa: BLE001 - Python too only prints an error at this point
            traceback.print_exc()


def shut_down(earlier_modules: set[str], parents_files: list[weakref.ref[Any]]) -> None:
    """The last exit handler. It frees what the user's modules hold, which closes their files, and leaves the rest.

    The exit handlers of `earlier_modules` run after this one, and need their globals.
    """
    for library in loaded_libraries("libgfortran"):
        library._gfortran_flush_i4(None)
    if len(sys._current_frames()) > 1:  # A daemon thread still needs its globals, so Python ends in its own way.
        gc.unfreeze()
        return
    files = files_of_modules()
    own = [sys.modules[name] for name, path in files.items() if not is_installed(path) and name not in earlier_modules]
    # The collector frees a cycle in any order, and may close a file before its buffer. So the files go afterwards.
    held = [*file_objects(), *(file() for file in parents_files)]
    for scope in map(vars, [sys.modules["__main__"], *reversed(own)]):
        for name in reversed(list(scope)):
            if not name.startswith("__") and not issubclass(type(scope.get(name)), _DEFINITIONS):
                scope.pop(name, None)
    gc.collect()
    _flush(file for file in held if file is not None)
    held.clear()
    left = [sys.modules.pop(name) for name, path in files.items() if "-packages/" in path and name != "__main__"]
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(left))
