"""Runs many cases in one start of MPI, and saves each rank's fields: on_ranks.py GPUS FOLDER CASES"""

import json
import pickle
import sys
from dataclasses import replace
from pathlib import Path

from warpsweep.workloads.seaice import Params
from warpsweep.workloads.seaice.communicator import open_communicator
from warpsweep.workloads.seaice.ice import Ice
from warpsweep.workloads.seaice.stepping import advance
from warpsweep.workloads.seaice.tiles import X, Y, tile_of

gpus, folder, cases = int(sys.argv[1]), Path(sys.argv[2]), json.loads(sys.argv[3])
with open_communicator() as comm:
    if gpus:
        from warpsweep.workloads.seaice import gpu

        gpu.choose_gpu(comm.local_rank)
    results = []
    for case in cases:
        missing = case.pop("missing", 0)
        params = Params(**case)
        tile = tile_of(params, comm.rank, comm.size)
        tile = replace(tile, halo=tile.halo - missing)
        ice = gpu.GpuIce(tile, is_staged=not comm.is_cuda_aware) if gpus else Ice(tile)
        advance(ice, comm, params)
        results.append((tile.grid, tile.own(Y), tile.own(X), ice.own_state()))
    (folder / f"{comm.rank}.pickle").write_bytes(pickle.dumps(results))
