"""Keeps the bytecode that Python cannot keep, and would compile again in every process.

That happens to a package that was installed without any, if its folder is read-only or PYTHONDONTWRITEBYTECODE is set.
PYTHONPYCACHEPREFIX would also ignore the bytecode that other packages came with. The parents of `preload` run a copy
of this file, so it keeps to the standard library of Python 3.9.
"""

from __future__ import annotations

import marshal
import os
import sys
from contextlib import suppress
from importlib.machinery import SourceFileLoader
from importlib.util import source_hash
from typing import Any


def keep_bytecode(*spare_folders: str) -> None:
    """For this process's later imports. It goes to the user's cache, or else to the first folder that takes it."""
    compile_source = SourceFileLoader.source_to_code
    cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    # Under this name, no file of it counts as a program's input.
    folders = list(filter(os.path.isabs, [os.path.join(cache, "warpsweep", "__pycache__"), *spare_folders]))

    def source_to_kept_code(loader: SourceFileLoader, source: Any, path: Any, *more: Any, **options: Any) -> Any:
        python_keeps_it = not sys.dont_write_bytecode and os.access(os.path.dirname(path), os.W_OK)
        if python_keeps_it or not isinstance(source, bytes):
            return compile_source(loader, source, path, *more, **options)
        # One file for each module, so that edits do not fill the folder.
        module = repr((sys.version, sys.flags.optimize, path, more, options)).encode()
        files = [os.path.join(folder, source_hash(module).hex()) for folder in folders]
        header = source_hash(module + source)
        if code := next(filter(None, (_read(file, header) for file in files)), None):
            return code
        code = compile_source(loader, source, path, *more, **options)
        for file in files:
            if _write(file, header + marshal.dumps(code)):
                break
        return code

    if compile_source.__name__ != source_to_kept_code.__name__:
        SourceFileLoader.source_to_code = source_to_kept_code  # type: ignore[assignment, method-assign]


def _read(file: str, header: bytes) -> Any:
    """None where the file is missing, cut short, or from another source."""
    with suppress(OSError, EOFError, ValueError), open(file, "rb") as kept:
        if kept.read(len(header)) == header:
            return marshal.loads(kept.read())
    return None


def _write(file: str, contents: bytes) -> bool:
    """A full or read-only disk only costs time, as it does for Python's own bytecode."""
    draft = f"{file}.{os.urandom(8).hex()}"
    try:
        os.makedirs(os.path.dirname(file), 0o700, exist_ok=True)
        with open(draft, "xb") as written:
            written.write(contents)
        os.replace(draft, file)
    except OSError:
        with suppress(OSError):
            os.unlink(draft)
        return False
    return True
