"""Finds the files that Python would import, without starting it."""

import glob
import os
import re
from collections.abc import Iterator, Sequence

_IMPORT = re.compile(
    r"(?:^|[;:])[ \t]*(?:from[ \t]+([.\w]+)[ \t]+import[ \t]+(\([^)]*\)|[^\n;#]*)|import[ \t]+([\w., \t]+))|"
    r"""(?:import_module|__import__)\(["']([\w.]+)["']""",
    re.MULTILINE,
)


def imported_in(text: str) -> set[str]:
    """`from a import b` gives a and a.b, since b may be a module. A relative name keeps its dots."""
    modules = set()
    for package, names, plain, dynamic in _IMPORT.findall(text):
        members = re.findall(r"(?:^|[,(])\s*([\w.]+)", re.sub("#.*", "", names or plain))
        prefix = package if package.endswith(".") or not package else f"{package}."
        modules |= {package, dynamic, *(prefix + member for member in members)}
    return modules - {""}


def files_of(module: str, roots: Sequence[str], importer: str) -> list[str]:
    """The module's file and those of the packages above it. `importer` is the folder of the file that names it."""
    if dots := len(module) - len(module.lstrip(".")):
        roots = [os.path.normpath(os.path.join(importer, *[".."] * (dots - 1)))]
    parts = module[dots:].split(".")
    return next((found for root in roots if (found := list(_under(root, parts)))), [])


def _under(folder: str, parts: Sequence[str]) -> Iterator[str]:
    for part in filter(None, parts):
        folder = f"{folder}/{part}"
        if os.path.isfile(f"{folder}/__init__.py"):
            yield f"{folder}/__init__.py"
        elif os.path.isfile(f"{folder}.py"):
            yield f"{folder}.py"
            return
        elif not os.path.isdir(folder):
            yield from glob.glob(f"{glob.escape(folder)}.*so")
            return
