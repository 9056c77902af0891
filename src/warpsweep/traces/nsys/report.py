"""Reads a .nsys-rep, whose format only nsys knows."""

import shutil
import subprocess
import tempfile
from pathlib import Path

from warpsweep.errors import InputError
from warpsweep.text import readable
from warpsweep.traces.nsys.summary import read_trace
from warpsweep.traces.nsys.trace import Trace

REPORT_MAGIC = b"NVIDIA Tegra Profiler Report"


def read_report(path: Path) -> Trace:
    program = shutil.which("nsys")
    if program is None:
        raise InputError(
            f"{path.name} is a report of Nsight Systems, and nsys is not on PATH. Put it there, or run "
            "`nsys export --type=sqlite` on a machine that has it and inspect the export."
        )
    with tempfile.TemporaryDirectory(prefix="warpsweep-") as scratch:
        # nsys goes by the suffix, and expands a % in a name.
        (Path(scratch) / "trace.nsys-rep").symlink_to(path.absolute())
        export = Path(scratch) / "trace.sqlite"
        done = subprocess.run(
            [Path(program).absolute(), "export", "--type=sqlite", "--quiet=true", "-o", export.name, "trace.nsys-rep"],
            cwd=scratch,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            check=False,
        )
        if done.returncode or not export.exists():
            said = " ".join(readable(done.stdout).split())[-300:] or f"nothing, and exited with {done.returncode}."
            raise InputError(
                f"nsys cannot export {path.name}, which may be cut short or from a newer nsys. It said: {said}"
            )
        return read_trace(export)
