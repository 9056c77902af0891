"""A service that has been started, and the one that a job keeps running from point to point."""

from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from warpsweep.model.job import Service
from warpsweep.runner.process.service_process import ServiceProcess


@dataclass
class RunningService:
    server: ServiceProcess
    folder: str
    port: int
    # The file of its JSON lines.
    reported: Path
    started_ns: int
    ready_after_s: float = 0
    held: ExitStack = field(default_factory=ExitStack)


class KeptService:
    """It has one at most, since two would share the GPU."""

    def __init__(self) -> None:
        self._key: str | None = None
        self.running: RunningService | None = None
        # Shared services that have used up their timeout, each with the reason and its log.
        self.never_ready: dict[Service, tuple[str, Path]] = {}
        self.once_ready: set[str] = set()

    @property
    def started_ns(self) -> int | None:
        return self.running.started_ns if self.running else None

    def has(self, key: str | None) -> bool:
        return self.running is not None and key == self._key and self.running.server.ending is None

    def keep(self, key: str, running: RunningService) -> None:
        self._key, self.running = key, running
        self.once_ready.add(key)

    def end_unless(self, key: str | None) -> None:
        if (running := self.running) and not self.has(key):
            self._key = self.running = None
            running.held.close()
