"""The wrappers that stand in for sbatch, squeue and sacct while the executor plugin runs."""

import sys
from pathlib import Path

from warpsweep.bytecode import keep_bytecode
from warpsweep.garbage_collection import importing

keep_bytecode()
with importing():
    from warpsweep.errors import exiting_on_errors
    from warpsweep.execution.slurm.submit import submit_for_plugin
    from warpsweep.execution.slurm.watchdog import statuses
    from warpsweep.store.folder import Results


def main(results_dir: str, invocation: str, command: str, *arguments: str) -> None:
    results = Results(Path(results_dir))
    if command == "sbatch":
        print(submit_for_plugin(results, list(arguments)))
    elif "--name" in arguments:
        print(statuses(results, invocation), end="")
    else:
        # The plugin is guessing an account from earlier jobs, which could charge the wrong project.
        print("none")


with exiting_on_errors():
    main(*sys.argv[1:])
