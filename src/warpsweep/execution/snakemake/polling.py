"""Ends the Slurm plugin's pause between polls once a job has written its result.

That pause grows to three minutes, for which the next job or the report would wait.
"""

import asyncio
import time
from collections.abc import Callable, Iterable
from pathlib import Path

# A job needs about this long from its result to its end.
_LOOK_EVERY_S = 1.0


class Pause:
    def __init__(self, result_files: Callable[[], Iterable[Path]]) -> None:
        self._result_files = result_files
        self._seen: set[Path] = set()

    async def is_cut_short(self, seconds: float) -> bool:
        """Waits. Each result cuts one pause short, so Slurm is asked once more for each job at most."""
        ends_at = time.monotonic() + seconds
        while (left_s := ends_at - time.monotonic()) > 0:
            new = {path for path in self._result_files() if path not in self._seen and path.exists()}
            self._seen |= new
            await asyncio.sleep(min(left_s, _LOOK_EVERY_S))
            if new:
                return True
        return False
