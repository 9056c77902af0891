"""One rank of the sea-ice model: python -m warpsweep.workloads.seaice --gpus=1 '{"size": 512}'"""

from warpsweep import sdk
from warpsweep.workloads.seaice import Params
from warpsweep.workloads.seaice.run import run_once

sdk.main("The sea-ice model", Params, run_once)
