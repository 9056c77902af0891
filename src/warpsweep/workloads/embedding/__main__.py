"""One run of the backward pass: python -m warpsweep.workloads.embedding --gpus=1 '{"segment_length": 4096}'"""

from warpsweep import sdk
from warpsweep.workloads import forks
from warpsweep.workloads.embedding import Params
from warpsweep.workloads.embedding.run import run_once

sdk.main("The embedding", Params, run_once)
forks.end_at_once()
