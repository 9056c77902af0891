"""Writes HPCG's input, runs it, and checks that it solved the problem that the point names."""

import math
import shlex

from warpsweep import sdk
from warpsweep.metrics.readers.hpcg import read_hpcg, settings_in
from warpsweep.sdk import plural
from warpsweep.workloads import site_params, site_program
from warpsweep.workloads.hpcg import Params, sides_of


def run_once(params: Params, devices: sdk.Devices) -> None:
    if sdk.run_kind() == "prepare":
        return
    folder, sides = site_program.folder(), sides_of(params.local_grid)
    seconds = math.ceil(site_params.seconds_in(params.duration))
    text = f"Input of HPCG\nWritten by warpsweep\n{' '.join(map(str, sides))}\n{seconds}\n"
    site_program.write_input(folder / "hpcg.dat", text)
    argv = [params.binary, *shlex.split(params.flags)]
    with site_program.run(argv, folder, devices.gpus, params.visible_gpus) as finished:
        if finished:
            # The report's name holds the date, and differs between builds.
            reports = sorted(path for path in folder.iterdir() if path.suffix in (".txt", ".yaml"))
            reading, source = finished.result(read_hpcg, reports)
            _check_settings(sides, site_program.read(source, settings_in))
            site_program.report(reading, ["gflops"])
            if reading.lacks_verdict:
                sdk.report_note(reading.notes[0])
            # The reader's note holds the run's time, so it would differ for each run.
            elif reading.notes:
                sdk.report_note("HPCG ran for less than the 30 minutes that an official result needs.")


def _check_settings(sides: list[int], stated: dict[str, int]) -> None:
    # NVIDIA's build does not state nz.
    asked = {name: side for name, side in zip(("nx", "ny", "nz"), sides, strict=True) if name in stated}
    detail = f"HPCG gave each rank {', '.join(f'{name} = {stated[name]}' for name in asked)}."
    site_program.report_setting("local_grid", asked.items() <= stated.items() if asked else None, detail)
    processes = stated.get("processes", 0)
    detail = f"HPCG ran on {plural(processes, 'rank')}."
    if processes < sdk.ranks():
        detail += " Is it built with the launcher's MPI?"
    site_program.report_setting("HPCG's ranks", processes == sdk.ranks() if processes else None, detail)
