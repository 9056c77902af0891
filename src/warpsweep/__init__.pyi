from os import PathLike

from warpsweep.export.frames import Frames

__version__: str

def load(results: str | PathLike[str] = "results", sweep: str | None = None) -> Frames: ...
