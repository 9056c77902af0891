"""One run of HPCG: python -m warpsweep.workloads.hpcg --gpus=0 '{"binary": "xhpcg", "local_grid": "32"}'"""

from warpsweep import sdk
from warpsweep.workloads.hpcg import Params
from warpsweep.workloads.hpcg.run import run_once

sdk.main("HPCG", Params, run_once)
