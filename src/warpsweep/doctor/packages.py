"""The Python packages that the workloads need. None is imported: that would take seconds."""

import importlib.util
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import fields
from importlib import metadata
from pathlib import Path
from typing import Literal, get_args, get_origin

from warpsweep.doctor.checks import Check
from warpsweep.plugins import WORKLOADS
from warpsweep.units import Value, as_text

# How a distribution's name says which CUDA it is built for.
_BUILDS = {"-cuda12x": 12, "-cu12": 12, "-cuda13x": 13, "-cu13": 13, "": None}
_MPI = "mpi4py"


def checks(driver_cuda: str | None) -> list[Check]:
    major = int(driver_cuda.partition(".")[0]) if driver_cuda else None
    users = {name: f"{', '.join(listed)} on a GPU." for name, listed in sorted(users_of_packages().items())}
    users[_MPI] = "The axis `ranks` for Python programs."
    return [_check(name, rules_out, major) for name, rules_out in users.items()]


def users_of_packages() -> dict[str, list[str]]:
    """For each package, the workloads that need it, and the setting that causes the need, if any."""
    users: dict[str, list[str]] = {}
    for plugin in WORKLOADS.usable():
        name, workload = plugin.name, plugin.value
        usual = {"gpus": 1} | {axis: value for axis, value in vars(workload.params()).items() if value is not None}
        always = workload.gpu_packages(usual)
        for package in always:
            users.setdefault(package, []).append(f"`{name}`")
        for axis, value in _choices(workload.params):
            for package in set(workload.gpu_packages(usual | {axis: value})) - set(always):
                users.setdefault(package, []).append(f"`{name}` with `{axis}: {as_text(value)}`")
    return users


def _choices(params: type) -> Iterator[tuple[str, Value]]:
    for field in fields(params):
        if get_origin(field.type) is Literal or field.type is bool:
            yield from ((field.name, value) for value in get_args(field.type) or (True, False))


def _check(name: str, rules_out: str, driver_major: int | None) -> Check:
    major = 13 if (driver_major or 0) >= 13 else 12
    remedy = f"Run `make setup CUDA={major}`, or install warpsweep with its cuda{major} extra."
    if name == _MPI:
        remedy = "Install warpsweep with its mpi extra."
    if (spec := importlib.util.find_spec(name)) is None:
        return Check(name, "gap", "It is not installed.", rules_out, remedy)
    version, built_for = _distribution(name)
    if name == "torch" and spec.origin and (listing := Path(spec.origin).with_name("version.py")).exists():
        built = re.search(r"^cuda\b.*= *['\"]([0-9]+)", listing.read_text(), re.MULTILINE)
        built_for = int(built[1]) if built else 0
    data, found = {"version": version, "cuda": built_for or None}, version or "Installed"
    if built_for == 0:
        return Check(name, "gap", f"{found}, built without CUDA.", rules_out, remedy, data)
    found += f", for CUDA {built_for}" if built_for else ""
    if built_for and driver_major and built_for > driver_major:
        return Check(name, "gap", f"{found}, and the driver runs CUDA {driver_major}.", rules_out, remedy, data)
    return Check(name, "ok", found, data=data)


def _distribution(name: str) -> tuple[str | None, int | None]:
    for suffix, cuda in _BUILDS.items():
        with suppress(metadata.PackageNotFoundError):
            return metadata.version(name + suffix), cuda
    return None, None
