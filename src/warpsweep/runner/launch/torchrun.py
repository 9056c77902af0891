"""Starts a point's ranks with torchrun: one agent on each node, which meet at a free port of the first."""

import re
import shutil
import socket
import sys
from collections.abc import Mapping, Sequence

from warpsweep.execution.slurm.commands import SlurmError, call
from warpsweep.hardware.selection import Hardware

# torchrun takes the default of each flag from a variable with this prefix.
AS_THIS_NODE = ("sh", "-c", 'PET_NODE_RANK="$SLURM_NODEID" exec "$@"', "sh")


def torchrun_argv(typed: Sequence[str], hardware: Hardware, variables: Mapping[str, str]) -> list[str]:
    """The user's flags come last, and so win. Every version takes underscores."""
    program, *flags = typed
    is_found = program != "torchrun" or shutil.which(program, path=variables.get("PATH"))
    return [
        *([program] if is_found else [sys.executable, "-m", "torch.distributed.run"]),
        f"--nnodes={hardware.nodes}",
        f"--nproc_per_node={hardware.ranks_per_node}",
        f"--master_addr={_address_of_this_node(variables) if hardware.nodes > 1 else '127.0.0.1'}",
        f"--master_port={_free_port()}",
        "--no_python",
        *flags,
    ]


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("", 0))
        return int(probe.getsockname()[1])


def _address_of_this_node(variables: Mapping[str, str]) -> str:
    """The one at which Slurm reaches it. A node's name need not resolve."""
    try:
        found = re.search(r"\bNodeAddr=(\S+)", call("scontrol", "show", "node", variables.get("SLURMD_NODENAME", "")))
    except SlurmError as error:
        print(f"Giving torchrun this node's host name. {error}", flush=True)
        found = None
    return found[1] if found else socket.gethostname()
