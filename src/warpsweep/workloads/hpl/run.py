"""Writes HPL's input, runs it, and checks that it solved the problem that the point names."""

import shlex

from warpsweep import sdk
from warpsweep.metrics.readers.hpl import problems_in, read_hpl
from warpsweep.sdk import format_size, plural
from warpsweep.sdk.machine import memory_limit_bytes
from warpsweep.workloads import site_program
from warpsweep.workloads.hpl import Params, grid_for

# HPC Challenge has names of its own for both.
_INPUTS = ("HPL.dat", "hpccinf.txt")
_OUTPUTS = ("hpccoutf.txt", "HPL.out")


def input_text(params: Params, rows: int, columns: int) -> str:
    """HPL goes by the order of the lines, and reads the start of each."""
    lines = [
        ("HPL.out", "output file"),
        (6, "output device: stdout"),
        *_one_value("N", params.problem_size),
        *_one_value("NB", params.block_size),
        (0, "ranks fill the grid by rows"),
        (1, "process grids"),
        (rows, "P"),
        (columns, "Q"),
        (16.0, "largest scaled residual that passes"),
        *_one_value("PFACT: right-looking", 2),
        *_one_value("NBMIN", 4),
        *_one_value("NDIV", 2),
        *_one_value("RFACT: Crout", 1),
        *_one_value("BCAST: modified ring", 1),
        *_one_value("DEPTH of the look-ahead", 1),
        (2, "SWAP: mixed"),
        (64, "swapping threshold"),
        (0, "L1 transposed"),
        (0, "U transposed"),
        (1, "equilibration"),
        (8, "alignment in doubles"),
        ("#", "the rest is for HPC Challenge"),
        *[(0, "further sizes for PTRANS"), (0, "none"), (0, "further block sizes for PTRANS"), (0, "none")],
    ]
    return "Input of HPL\nWritten by warpsweep\n" + "".join(f"{value!s:<12} {meaning}\n" for value, meaning in lines)


def _one_value(name: str, value: int) -> list[tuple[object, str]]:
    return [(1, "values on the next line"), (value, name)]


def run_once(params: Params, devices: sdk.Devices) -> None:
    share_bytes = 8 * params.problem_size**2 // sdk.ranks()
    if not devices.gpus and share_bytes > memory_limit_bytes():
        raise sdk.SkippedError(
            f"The matrix takes {format_size(share_bytes)} for each rank, and the job has "
            f"{format_size(memory_limit_bytes())}. Lower 'problem_size', or raise 'memory'."
        )
    if sdk.run_kind() == "prepare":
        return
    folder, grid = site_program.folder(), grid_for(params.process_grid, sdk.ranks())
    for name in _INPUTS:
        site_program.write_input(folder / name, input_text(params, *grid))
    argv = [params.binary, *shlex.split(params.flags)]
    with site_program.run(argv, folder, devices.gpus, params.visible_gpus) as finished:
        if finished:
            reading, source = finished.result(read_hpl, (folder / name for name in _OUTPUTS))
            if failed := int(reading.metrics["failed_count"].value):
                raise sdk.WrongAnswerError(f"{plural(failed, 'run')} of HPL failed the residual check.")
            _check_problems(params, grid, site_program.read(source, problems_in))
            site_program.report(reading, ["gflops"])


def _check_problems(params: Params, grid: tuple[int, int], solved: list[tuple[int, ...]]) -> None:
    size, block = params.problem_size, params.block_size

    def is_as_asked(found: int, *rest: int) -> bool:
        # NVIDIA's build rounds N down to whole blocks.
        is_rounded = found % block == 0 and 0 < size - found < block * grid[0] * grid[1]
        return (found == size or is_rounded) and rest == (block, *grid)

    wrong = [problem for problem in solved if not is_as_asked(*problem)]
    detail = "HPL solved N = {} with NB = {} on a grid of {}x{}.".format(*(wrong or solved)[0]) if solved else ""
    detail += " That is not what its input file says: does it read another?" if wrong else ""
    site_program.report_setting("the problem's sizes", not wrong if solved else None, detail)
    if solved and not wrong and solved[0][0] != size:
        sdk.report_note(f"HPL rounded the problem size of {size:,} down to {solved[0][0]:,}.")
