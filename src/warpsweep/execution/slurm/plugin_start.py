"""Keeps the executor plugin from losing the site's variables, and from refusing a site without job arrays."""

import os
import re
import shlex
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from warpsweep.execution.slurm.commands import KEPT_FUNCTION, call

# These say how to reach Slurm. The other SLURM_ variables describe the job that this process runs in.
_OF_THE_SITE = ("SLURM_CONF", "SLURM_CLUSTERS", "SLURM_JWT", "SLURM_MPI_TYPE")
_SCONTROL = """#!/bin/sh
[ "$*" = "show config" ] || exec {real} "$@"
settings=$({real} show config) || exit
printf '%s\\n' "$settings" | sed 's/^MaxArraySize .*/MaxArraySize = 1001/'
"""


@contextmanager
def ready_for_plugin() -> Iterator[None]:
    """Enter it before Snakemake makes its executor, which is before `onstart`."""
    if "SLURM_JOB_ID" in os.environ:
        # On seeing a job's id, the plugin would delete the site's variables too.
        for name in [name for name in os.environ if name.startswith("SLURM_") and not name.startswith(_OF_THE_SITE)]:
            del os.environ[name]
    functions = [f"{name}={body}" for name, body in os.environ.items() if name.startswith("BASH_FUNC_")]
    os.environ |= {f"{KEPT_FUNCTION}{number}": function for number, function in enumerate(functions)}
    if not re.search(r"^MaxArraySize *= *[012]\s", call("scontrol", "show", "config"), re.MULTILINE):
        yield
        return
    # The plugin would refuse to start, though no array is used.
    with tempfile.TemporaryDirectory(prefix="warpsweep-bin-", dir=Path(".snakemake").absolute()) as folder:
        wrapper = Path(folder, "scontrol")
        wrapper.write_text(_SCONTROL.format(real=shlex.quote(str(shutil.which("scontrol")))))
        wrapper.chmod(0o700)
        # Relative, since PATH cannot hold a folder with a colon in its name.
        os.environ["PATH"] = f"{os.path.relpath(folder)}{os.pathsep}{os.environ['PATH']}"
        yield
