"""Becomes Apptainer or Singularity, with the variables as they are at the last moment: a rank's, and a profiler's.

The host's variables reach the program by themselves, but the image's own would win, and make a label untrue.

Started by its path, with the standard library only: NAME,NAME... TOOL exec ARGUMENT...
"""

import os
import re
import signal
import sys
from collections.abc import Collection, Mapping
from pathlib import Path

_TOOLS = ("APPTAINER", "SINGULARITY")
_OURS = ("WARPSWEEP_", "CUDA_MPS_", "CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER")
# The host's libraries and packages do not fit the image.
_OF_THE_HOST = ("LD_PRELOAD", "PYTHONHOME", "PYTHONPATH")
_OF_NSIGHT = re.compile(r"nsight|/target-linux-|/target/linux-", re.IGNORECASE)


def profilers_libraries(outside: Mapping[str, str]) -> list[Path]:
    """Those that a profiler preloads, by their whole paths: LD_LIBRARY_PATH does not go inside."""
    folders = ["/", *outside.get("LD_LIBRARY_PATH", "").split(":")]
    paths = (Path(folder, name) for name in re.split("[: ]", outside.get("LD_PRELOAD", "")) for folder in folders)
    return list(dict.fromkeys(path for path in paths if _OF_NSIGHT.search(str(path)) and path.is_file()))


def environment_for(outside: Mapping[str, str], names: Collection[str]) -> dict[str, str]:
    inside = {"PYTHONNOUSERSITE": "1"}
    inside |= {name: value for name, value in outside.items() if name in names or name.startswith(_OURS)}
    inside.pop("HOME", None)
    if libraries := profilers_libraries(outside):
        inside["LD_PRELOAD"] = ":".join(map(str, libraries))
    kept = {name: value for name, value in outside.items() if name not in _OF_THE_HOST}
    # Otherwise a shell evaluates the values.
    kept |= {f"{tool}_NO_EVAL": "1" for tool in _TOOLS}
    return kept | {f"{tool}ENV_{name}": value for tool in _TOOLS for name, value in inside.items()}


if __name__ == "__main__":
    listed, tool, verb, *arguments = sys.argv[1:]
    binds = [f"--bind={folder}" for folder in dict.fromkeys(path.parent for path in profilers_libraries(os.environ))]
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these, and the program would too.
        signal.signal(number, signal.SIG_DFL)
    os.execve(tool, [tool, verb, *binds, *arguments], environment_for(os.environ, listed.split(",")))
