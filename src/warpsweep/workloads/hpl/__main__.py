"""One run of HPL: python -m warpsweep.workloads.hpl --gpus=0 '{"binary": "hpcc", "problem_size": 1000}'"""

from warpsweep import sdk
from warpsweep.workloads.hpl import Params
from warpsweep.workloads.hpl.run import run_once

sdk.main("HPL", Params, run_once)
