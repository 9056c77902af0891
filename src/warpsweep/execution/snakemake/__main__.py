"""Snakemake's own command, with a quicker start. `warpsweep run` becomes this process."""

import os
import runpy

from warpsweep.bytecode import keep_bytecode
from warpsweep.garbage_collection import collect_garbage_rarely, importing

keep_bytecode()
# On import, the Slurm plugin runs scontrol for a help text, and waits 10 s if the controller is unreachable.
# With an empty config, scontrol fails at once.
site_config, os.environ["SLURM_CONF"] = os.environ.get("SLURM_CONF"), os.devnull
with importing():
    import snakemake.cli  # noqa: F401
del os.environ["SLURM_CONF"]
os.environ |= {} if site_config is None else {"SLURM_CONF": site_config}

collect_garbage_rarely()
runpy.run_module("snakemake", run_name="__main__", alter_sys=True)
