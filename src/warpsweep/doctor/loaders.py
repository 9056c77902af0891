"""The packages of the `load` workload's optional loaders. None is imported."""

from importlib import metadata

from packaging.requirements import Requirement

from warpsweep.doctor.checks import Check
from warpsweep.workloads.load import LOADERS
from warpsweep.workloads.load.preparation import is_installed


def checks() -> list[Check]:
    return [_check(name, kind.requirement) for name, kind in LOADERS.items() if kind.requirement]


def _check(loader: str, requirement: str) -> Check:
    wanted, rules_out = Requirement(requirement), f"`load` with `loader: {loader}`."
    remedy = f"Run `pip install '{requirement}'`, or install warpsweep with its loaders extra."
    try:
        version = metadata.version(wanted.name)
    except metadata.PackageNotFoundError:
        return Check(wanted.name, "gap", "It is not installed.", rules_out, remedy)
    data = {"version": version}
    if not is_installed(requirement):
        return Check(
            wanted.name, "gap", f"{version}, and the loader needs {wanted.specifier}.", rules_out, remedy, data
        )
    return Check(wanted.name, "ok", version, data=data)
