"""NVTX ranges, if the nvtx package is there."""

import importlib.util
from contextlib import AbstractContextManager, nullcontext
from functools import cache


def are_marked() -> bool:
    return importlib.util.find_spec("nvtx") is not None


@cache
def marked(name: str) -> AbstractContextManager[object]:
    if not are_marked():
        return nullcontext()
    import nvtx

    annotation: AbstractContextManager[object] = nvtx.annotate(name)
    return annotation
