"""What this machine and its cluster offer, and what each gap rules out. It changes nothing."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from warpsweep.doctor import cluster, devices, loaders, packages, storage, tools, watching
from warpsweep.doctor.checks import Check
from warpsweep.hardware.gpus import read_inventory


def examine(folder: Path) -> list[Check]:
    """`folder` stands for the file system that a study's files are on."""
    # Each of these waits for another program.
    with ThreadPoolExecutor(max_workers=6) as pool:
        slurm, mpi = pool.submit(cluster.slurm_checks), pool.submit(tools.mpi)
        programs = [pool.submit(check) for check in (tools.cc, tools.nvcc, tools.nsys, tools.ncu)]
        inventory = read_inventory()
        slurm_results, found = slurm.result()
        machine = devices.Machine(inventory, cluster.gpu_types(found))
        return [
            *(check(machine) for check in (devices.gpus, devices.driver, devices.cuda, devices.mig, devices.mps)),
            *(program.result() for program in programs),
            devices.ncu_permission(machine),
            storage.gds(machine, folder),
            storage.page_cache(folder),
            watching.file_watching(),
            mpi.result(),
            *packages.checks(inventory.cuda),
            *loaders.checks(),
            *slurm_results,
        ]
