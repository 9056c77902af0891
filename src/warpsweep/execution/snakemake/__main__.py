"""Snakemake's own command, with a quicker start. `warpsweep run` becomes this process."""

import runpy

from warpsweep.bytecode import keep_bytecode
from warpsweep.garbage_collection import collect_garbage_rarely, importing

keep_bytecode()
with importing():
    import snakemake.cli  # noqa: F401

collect_garbage_rarely()
runpy.run_module("snakemake", run_name="__main__", alter_sys=True)
