"""Imports the modules, and sees whether forks can use them."""

from __future__ import annotations

import ctypes
import gc
import importlib
import os
import sys
import traceback
from contextlib import suppress

from .arguments import WatchedArguments
from .process import loaded_libraries
from .seeds import Seeds
from .shared_files import SharedFiles

_OMP_PAUSE_SOFT = 1


def _why_not_to_fork() -> str | None:
    # A fork would wait for ever for the threads of GNU OpenMP's pool.
    for library in loaded_libraries("libgomp") if len(os.listdir("/proc/self/task")) > 1 else ():
        if hasattr(library, "omp_pause_resource_all"):
            library.omp_pause_resource_all(_OMP_PAUSE_SOFT)
    # The call fails until cuInit has been called, and starts nothing.
    if any(driver.cuDeviceGetCount(ctypes.byref(ctypes.c_int())) == 0 for driver in loaded_libraries("libcuda")):
        return "starts CUDA, which a fork cannot use. Even torch.cuda.is_available() does that"
    if len(sys._current_frames()) > 1:
        return "starts a thread, which a fork would lack"
    if WatchedArguments.was_read:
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


def import_all(modules: list[str]) -> tuple[str | None, Seeds]:
    """Returns why the runs cannot be forked, if they cannot, and the generators that each fork must renew."""
    seeds, shared_files = Seeds(), SharedFiles()
    refusal = _import_until_refused(modules, shared_files)
    shared_files.end_imports()
    seeds.end_imports(gc.get_objects())
    return refusal, seeds


def _import_until_refused(modules: list[str], shared_files: SharedFiles) -> str | None:
    for name in modules:
        try:
            importlib.import_module(name)
            _hash_triton()
        except (Exception, SystemExit) as error:  # noqa: BLE001 - it becomes the run's reason
            traceback.print_exc()
            if not WatchedArguments.was_read:
                return f"{name} cannot be imported: {type(error).__name__}: {error}"
        if why := _why_not_to_fork() or shared_files.why_not_to_fork():
            return f"importing {name} {why}. Move that into a function, or leave {name} out of 'preload'"
    return None
