"""The `jit` parameter: private folders for the driver's cache of compiled kernels, and for CuPy's."""

import os
import tempfile
from pathlib import Path

from warpsweep.sdk import Evidence

VARIABLES = (
    *("CUDA_CACHE_DISABLE", "CUDA_CACHE_PATH", "CUDA_DISABLE_PTX_JIT", "CUDA_FORCE_JIT", "CUDA_FORCE_PTX_JIT"),
    *("CUPY_CACHE_DIR", "CUPY_CACHE_IN_MEMORY", "CUPY_COMPILE_WITH_PTX"),
)
_FORCED = {"CUDA_FORCE_PTX_JIT": "1", "CUDA_CACHE_DISABLE": "1", "CUPY_COMPILE_WITH_PTX": "1"}


class JitCaches:
    """Sets this process's environment, so it must come before CUDA and CuPy are loaded."""

    def __init__(self, mode: str, scratch: Path) -> None:
        self._mode = mode
        self._folder = Path(tempfile.mkdtemp(dir=scratch, prefix="jit-")) if mode == "cold" else scratch / f"jit-{mode}"
        for name in VARIABLES:
            os.environ.pop(name, None)
        for name, cache in (("CUDA_CACHE_PATH", "driver"), ("CUPY_CACHE_DIR", "cupy")):
            (self._folder / cache).mkdir(parents=True, exist_ok=True)
            os.environ[name] = str(self._folder / cache)
        os.environ.update(_FORCED if mode == "forced" else {})
        self._before = self.entries()

    def entries(self) -> set[Path]:
        return {path for path in self._folder.rglob("*") if path.is_file() and path.name != "index"}

    def evidence(self, *, through_cupy: bool) -> Evidence:
        """Once the kernels are loaded."""
        entries = self.entries()
        from_cupy = [path for path in entries if path.parent.name == "cupy"]
        if through_cupy and not from_cupy:
            return self._evidence(False, "CuPy has not used the private cache.")
        if self._mode == "cold":
            return self._evidence(True, "The caches of compiled kernels were private, and empty at the start.")
        if entries - self._before:
            return self._evidence(False, "Kernels were compiled that the private cache should have held.")
        if self._mode == "cached":
            return self._evidence(True, "Nothing was added to the private caches of compiled kernels.")
        if any(b"\x7fELF" in path.read_bytes()[:256] for path in from_cupy):
            return self._evidence(False, "CuPy loaded machine code, so the driver had nothing to compile.")
        return self._evidence(True, "The driver had to compile PTX, and its cache stayed empty.")

    def _evidence(self, holds: bool, detail: str) -> Evidence:
        return Evidence.of(f"jit: {self._mode}", holds, detail)
