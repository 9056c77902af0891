"""Runs a point under its own MPS daemon, and records that its programs have reached it."""

from contextlib import ExitStack

from warpsweep.model.job import Mps
from warpsweep.runner.context import PointContext, RunContext
from warpsweep.runner.environment.sockets import socket_folder
from warpsweep.runner.errors import refuse_contradictions
from warpsweep.runner.observers.base import Observer
from warpsweep.runner.observers.mps_daemon import MpsDaemon
from warpsweep.runner.process.supervisor import Outcome


class MpsObserver(Observer):
    def __init__(self, wanted: Mps) -> None:
        self._wanted = wanted
        self._held = ExitStack()

    def start(self, point: PointContext) -> None:
        folder = self._held.enter_context(socket_folder())
        self._daemon = MpsDaemon(self._wanted, point.devices.gpus, point.variables, folder)
        self._held.callback(self._daemon.stop)
        self._daemon.wait_until_ready()
        point.variables = dict(self._daemon.variables)
        self._connected = 0

    def before_start(self, run: RunContext) -> None:
        # A service stays connected. Any other client counts for its own run alone.
        if not run.task.service:
            self._daemon.new_clients()
            self._connected = 0

    def add_results(self, run: RunContext, outcome: Outcome) -> None:
        self._connected += len(self._daemon.new_clients())
        expected = 1 if run.task.service else run.task.program.clients
        run.record.evidence += self._daemon.evidence(self._connected, expected)
        refuse_contradictions(run.record.evidence)

    def stop(self) -> None:
        self._held.close()
