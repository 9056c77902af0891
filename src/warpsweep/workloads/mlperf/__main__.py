"""One run of MLPerf: python -m warpsweep.workloads.mlperf --gpus=1 '{"command": "./harness --logs {run_dir}"}'"""

from warpsweep import sdk
from warpsweep.workloads.mlperf import Params
from warpsweep.workloads.mlperf.run import run_once

sdk.main("MLPerf", Params, run_once)
