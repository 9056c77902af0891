"""This process: what it has loaded, and how it forks."""

from __future__ import annotations

import ctypes
import os
import re
import sys
import traceback
import types
import warnings

_INSTALLED = ("/usr/lib", "/lib", "/usr/local/cuda", os.path.join(sys.base_prefix, "lib"), os.path.dirname(os.__file__))
libc = ctypes.CDLL(None, use_errno=True)


def mapped_files() -> set[str]:
    with open("/proc/self/maps", "rb") as maps:
        return set(re.findall(r"(?m)^[^/\n]+(/.*)", os.fsdecode(maps.read())))


def loaded_libraries(name: str) -> list[ctypes.CDLL]:
    paths = (path for path in mapped_files() if re.search(rf"/{name}(-\w+)?\.so[.\d]*$", path))
    return [ctypes.CDLL(path) for path in paths]


def files_of_modules() -> dict[str, str]:
    modules = (item for item in list(sys.modules.items()) if issubclass(type(item[1]), types.ModuleType))
    # Not getattr, which would wake a lazy module.
    scopes = ((name, types.ModuleType.__getattribute__(module, "__dict__")) for name, module in modules)
    return {name: path for name, scope in scopes if isinstance(path := scope.get("__file__"), str) and os.sep in path}


def is_installed(path: str) -> bool:
    return "-packages/" in path or path.startswith(_INSTALLED)


def loaded_files() -> list[str]:
    return sorted(filter(os.path.isfile, {*map(os.path.abspath, files_of_modules().values()), *mapped_files()}))


def is_called_by_user() -> bool:
    """Rather than by an installed package. The standard library counts as whoever has called it."""
    passed_over = (os.path.dirname(os.__file__) + os.sep, os.path.dirname(__file__) + os.sep, "<")
    files = (frame.f_code.co_filename for frame, _ in traceback.walk_stack(sys._getframe(1)))
    caller = next((name for name in files if "-packages/" in name or not name.startswith(passed_over)), None)
    return caller is not None and "-packages/" not in caller


def fork() -> int:
    with warnings.catch_warnings():  # Python warns of the threads of libraries, which are seen to here.
        warnings.simplefilter("ignore", DeprecationWarning)
        return os.fork()
