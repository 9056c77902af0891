"""The environment that a program gets, and the argv that start it."""

import json
import os
import shlex
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from warpsweep import templates
from warpsweep.model.job import Step
from warpsweep.templates import ENV_PREFIX

THREAD_VARIABLES = (
    *("OMP_NUM_THREADS", "GOTO_NUM_THREADS", "OPENBLAS_NUM_THREADS"),
    *("MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS", "NUMEXPR_NUM_THREADS"),
)
# Among a point's values, under a name that no axis can have: the command within which its steps run.
CONTAINER = "the container"
# Snakemake overwrites these for a rule's shell, which would make results depend on --cores.
_OVERWRITTEN = (*THREAD_VARIABLES, "TMPDIR", "TMP", "TEMP", "TEMPDIR")
_USERS_OWN = "WARPSWEEP_USERS_OWN"
# Batch shells do not read the profile that defines `module`.
_DEFINE_MODULE = """
if ! type module >/dev/null 2>&1; then
  for init in "$MODULESHOME/init/bash" /etc/profile.d/{z00_lmod,lmod,modules}.sh; do
    [ -r "$init" ] && . "$init" && break
  done
fi
"""


def remember_users_own() -> None:
    """Called in Snakemake's process, before it starts any job."""
    os.environ[_USERS_OWN] = json.dumps({name: os.environ.get(name) for name in _OVERWRITTEN})


def inherited(*, under_slurm: bool) -> dict[str, str]:
    environment = {name: value for name, value in os.environ.items() if not name.startswith("WARPSWEEP_")}
    # Under Slurm no Snakemake runs on the node, and the site may have set TMPDIR for the job.
    for name, value in json.loads("{}" if under_slurm else os.environ.get(_USERS_OWN, "{}")).items():
        environment.pop(name, None)
        environment |= {} if value is None else {name: value}
    # Last, so that `python` is found even where warpsweep's environment was never activated.
    environment["PATH"] = f"{environment.get('PATH', os.defpath)}{os.pathsep}{Path(sys.executable).parent}"
    return environment


def of_axes(values: Mapping[str, str]) -> dict[str, str]:
    return {axis.removeprefix(ENV_PREFIX): value for axis, value in values.items() if axis.startswith(ENV_PREFIX)}


def launch(step: Step, values: Mapping[str, str]) -> tuple[list[str], dict[str, str]]:
    """The argv to run, and the variables that carry the values to a shell."""
    around = shlex.split(values.get(CONTAINER, ""))
    if step.shell is None:
        return [*around, *(templates.fill(word, values) for word in step.argv)], {}
    variables = {axis: value for axis, value in values.items() if not axis.startswith(ENV_PREFIX) and axis != CONTAINER}
    return [*around, "bash", "-e", "-o", "pipefail", "-c", step.shell], variables


def working_directory(workdir: str | None, values: Mapping[str, str]) -> str | None:
    return str(Path(templates.fill(workdir, values)).expanduser()) if workdir else None


def dumping(dump: Path) -> list[str]:
    """Words that write their own environment to `dump`."""
    script = "import json, os, sys; json.dump(dict(os.environ), open(sys.argv[1], 'w'))"
    return [sys.executable, "-I", "-S", "-c", script, str(dump)]


def _own_library_folders() -> list[str]:
    """The folders of LD_LIBRARY_PATH from which this Python has loaded a library."""
    folders, maps = os.environ.get("LD_LIBRARY_PATH", "").split(":"), Path("/proc/self/maps")
    if not any(folders) or not maps.exists():
        return []
    mapped = {Path(line.split(maxsplit=5)[-1]).parent for line in maps.read_text(errors="replace").splitlines()}
    return [folder for folder in folders if folder and Path(folder).resolve() in mapped]


def after_setup(lines: Sequence[str], then: Sequence[str]) -> list[str]:
    script = "\n".join([_DEFINE_MODULE, 'readonly warpsweep_next=("$@")', "set --", "set -e", *lines])
    if folders := _own_library_folders():
        # `module purge` can take them away. They come back last, and only if this Python cannot do without.
        probe = shlex.join([sys.executable, "-I", "-S", "-c", "import ctypes, hashlib, zlib"])
        restored = f"${{LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}}{shlex.quote(':'.join(folders))}"
        script += f"\n{probe} 2>/dev/null || export LD_LIBRARY_PATH={restored}"
    return ["bash", "-c", f'{script}\nexec "${{warpsweep_next[@]}}"', "setup", *then]
