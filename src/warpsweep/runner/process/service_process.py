"""A server that lives across runs, under its own supervisor."""

import json
import select
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from warpsweep.masking import remembered
from warpsweep.runner.process import descendants

_PATIENCE_S = 30


class ServiceProcess:
    def __init__(self, argv: Sequence[str], environment: Mapping[str, str], log: Path, cwd: str | None = None) -> None:
        self.log = log
        self._ending: str | None = None
        self._supervisor = subprocess.Popen(
            [sys.executable, "-P", "-m", f"{__package__}.service_supervisor"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        descendants.spared.add(self._supervisor.pid)
        job = {"argv": argv, "environment": dict(environment), "log": str(log), "cwd": cwd, "secrets": remembered()}
        print(json.dumps(job), file=self._supervisor.stdin, flush=True)

    @property
    def ending(self) -> str | None:
        """How it has ended. None while it runs."""
        return self.wait_for_ending(0)

    def wait_for_ending(self, patience_s: float) -> str | None:
        output = self._supervisor.stdout
        if self._ending is None and output and select.select([output], [], [], patience_s)[0]:
            self._ending = output.readline().strip() or "was killed"
        return self._ending

    def stop(self) -> None:
        self._ending = self.ending or "was stopped"
        with suppress(subprocess.TimeoutExpired):  # Then it is ended below.
            self._supervisor.communicate(timeout=_PATIENCE_S)
        descendants.spared.discard(self._supervisor.pid)
        descendants.end_descendants()
