"""The Apptainer or Singularity command that runs a step inside a point's image."""

import shutil
import sys
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

from warpsweep import templates
from warpsweep.model.job import Task
from warpsweep.runner.environment import program_env
from warpsweep.runner.errors import failed
from warpsweep.store.identity import expand

_TOOLS = ("apptainer", "singularity")
_ENTER = Path(__file__).with_name("container_entry.py")
_FEW_FILES = 4
# The image's own Python: the host's is not there.
PYTHON = "python3"


def command_for(task: Task, image: str, variables: Mapping[str, str], results: Path) -> list[str]:
    found = (shutil.which(tool, path=variables.get("PATH")) for tool in _TOOLS)
    if (tool := next(filter(None, found), None)) is None:
        raise failed("Neither apptainer nor singularity is on the node's PATH. Load one in 'setup'.")
    paths = {Path.cwd(), results.absolute(), results.resolve(), *_inputs(task, image)}
    paths |= {
        path for name in (tempfile.gettempdir(), variables.get("TMPDIR")) if name and (path := Path(name)).is_dir()
    }
    if task.program.workdir and "{" not in task.program.workdir:
        paths.add(Path(task.program.workdir).expanduser().absolute())
    home = program_env.of_axes(task.program.values).get("HOME")
    if home and Path(home).is_absolute() and Path(home).is_dir():
        paths.add(Path(home))
    binds = [str(path) for path in sorted(paths) if paths.isdisjoint(path.parents)]
    if odd := [bind for bind in binds if {",", ":"} & set(bind)]:
        raise failed(f"{Path(tool).name} cannot bind {odd[0]}, since its name has a comma or a colon.")
    # The variables that make the point what its label says. A shell gets the values under their own names.
    names = [*program_env.of_axes(task.program.values), *(program_env.THREAD_VARIABLES if task.hardware.cpus else ())]
    names += [axis for axis in (*task.program.values, *templates.PLACEHOLDERS) if axis.isidentifier()]
    names += [templates.SOURCE_DIR] if task.environment.checkout else []
    gpus = [] if task.hardware.gpus == 0 else ["--nv"]
    address = image if "://" in image else str(Path(image).absolute())
    start = [sys.executable, "-I", "-S", str(_ENTER), ",".join(names), str(Path(tool).absolute()), "exec"]
    # Apptainer refuses to take HOME from the environment, so it is set inside.
    inside = [] if home is None else ["env", f"HOME={home}"]
    return [*start, *gpus, *(f"--bind={bind}" for bind in binds), address, *inside]


def _inputs(task: Task, image: str) -> Iterator[Path]:
    """Single files where they are few: a bound folder hides the image's own. A link needs its target."""
    by_folder: dict[Path, set[Path]] = {}
    for entry in (watched.path for watched in task.inputs.watched if watched.path != image):
        yield from (Path(entry).absolute(), Path(entry).resolve()) if Path(entry).is_dir() else ()
        for path in (path for file in expand(entry) for path in (file.absolute(), file.resolve())):
            by_folder.setdefault(path.parent, set()).add(path)
    for folder, files in by_folder.items():
        yield from files if len(files) <= _FEW_FILES else [folder]
