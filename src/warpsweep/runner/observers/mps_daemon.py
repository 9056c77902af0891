"""A private MPS daemon for a point, and proof that its programs have used it.

A client that cannot reach the daemon runs without MPS and says nothing, so the daemon's own log is the witness.
"""

import json
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from warpsweep.hardware.inventory import Gpu
from warpsweep.hardware.selection import UnavailableError
from warpsweep.model.job import Mps
from warpsweep.model.run import Evidence
from warpsweep.runner.errors import failed
from warpsweep.runner.process.service_process import ServiceProcess
from warpsweep.units import format_size, plural

_CONTROL = "nvidia-cuda-mps-control"
_PROBE = Path(__file__).with_name("mps_probe.py")
_NEW_CLIENT = re.compile(r"NEW CLIENT (\d+)")
_PATIENCE_S = 60
# The driver hands multiprocessors out in groups.
_ROUNDING = 8
# By a GPU's UUID: what a client without a limit gets.
_whole: dict[str, int] = {}


def find_control(variables: Mapping[str, str], gpus: Sequence[Gpu]) -> str:
    if not gpus:
        raise UnavailableError("MPS needs a GPU, and the node has none.")
    if program := shutil.which(_CONTROL, path=variables.get("PATH")):
        return program
    raise UnavailableError(f"MPS needs {_CONTROL}, which is not on the node's PATH.")


def away_from_any_daemon(variables: Mapping[str, str], scratch: Path) -> dict[str, str]:
    """CUDA joins a daemon of the site's or the user's unasked, and `mps: off` would then be untrue."""
    kept = {name: value for name, value in variables.items() if not name.startswith("CUDA_MPS_")}
    return kept | {"CUDA_MPS_PIPE_DIRECTORY": str(scratch / "no-mps")}


class MpsDaemon:
    """`folder` must be private, on the node, and short enough for a socket's path."""

    def __init__(self, wanted: Mps, gpus: Sequence[Gpu], variables: Mapping[str, str], folder: Path) -> None:
        self._wanted = wanted
        self._gpus = gpus
        self._control = find_control(variables, gpus)
        self._log = folder / "control.log"
        self._unlimited = dict(variables) | {
            "CUDA_MPS_PIPE_DIRECTORY": str(folder),
            "CUDA_MPS_LOG_DIRECTORY": str(folder),
            # The daemon renumbers the devices that it is given.
            "CUDA_VISIBLE_DEVICES": ",".join(gpu.uuid for gpu in gpus),
        }
        self._limits = [self._memory_limit(gpu) for gpu in gpus]
        self.variables = dict(self._unlimited)
        if wanted.percent < 100:
            self.variables["CUDA_MPS_ACTIVE_THREAD_PERCENTAGE"] = f"{wanted.percent:g}"
        if limits := [f"{number}={limit // 2**20}M" for number, limit in enumerate(self._limits) if limit]:
            self.variables["CUDA_MPS_PINNED_DEVICE_MEM_LIMIT"] = ",".join(limits)
        self._daemon = ServiceProcess([self._control, "-d"], self._unlimited, folder / "daemon.log")
        self._seen: dict[str, int] = {}
        self._read_up_to = 0

    def _memory_limit(self, gpu: Gpu) -> int | None:
        is_shared = self._wanted.percent < 100 and gpu.memory_bytes
        return self._wanted.memory_bytes or (
            int((gpu.memory_bytes or 0) * self._wanted.percent / 100) if is_shared else None
        )

    def _ask(self, command: str) -> str | None:
        """None when no daemon answers."""
        with suppress(subprocess.TimeoutExpired):
            done = subprocess.run(
                [self._control], input=command + "\n", env=self._unlimited, capture_output=True, text=True, timeout=10
            )
            return None if done.returncode else done.stdout
        return None

    def wait_until_ready(self) -> None:
        """A first client starts the daemon's server, which no timed run should pay for, and sees the share."""
        give_up_at = time.monotonic() + _PATIENCE_S
        while self._ask("get_server_list") is None:
            if self._daemon.ending or time.monotonic() > give_up_at:
                raise failed(f"The MPS daemon {self._daemon.ending or 'does not answer'}.", self._daemon.log)
            time.sleep(0.02)
        uuid = self._gpus[0].uuid
        if self._wanted.percent < 100 and uuid not in _whole and (whole := self._probe(self._unlimited)):
            _whole[uuid] = whole["multiprocessors"]
        self._seen = self._probe(self.variables)
        self._log_names_clients = bool(self.new_clients())

    def _probe(self, variables: Mapping[str, str]) -> dict[str, int]:
        argv = [sys.executable, "-I", "-S", str(_PROBE)]
        try:
            done = subprocess.run(argv, env=variables, capture_output=True, text=True, timeout=_PATIENCE_S)
        except subprocess.TimeoutExpired:
            raise failed("CUDA does not start under MPS: its first client hangs.", self._log) from None
        if done.returncode:
            hint = (
                " The limit must also hold the context, which takes over 100 MiB."
                if "OUT_OF_MEMORY" in done.stderr
                else ""
            )
            raise failed(f"CUDA does not start under MPS: {done.stderr.strip()[-200:]}.{hint}", self._log)
        seen: dict[str, int] = json.loads(done.stdout)
        return seen

    def new_clients(self) -> set[str]:
        """The processes that have connected since the last call."""
        text = self._log.read_bytes() if self._log.exists() else b""
        new, self._read_up_to = text[self._read_up_to :], len(text)
        return set(_NEW_CLIENT.findall(new.decode(errors="replace")))

    def evidence(self, connected: int, expected: int) -> list[Evidence]:
        label = f"mps: {self._wanted.label}"
        has_server = bool((self._ask("get_server_list") or "").strip())
        if not has_server or (connected < expected and (connected or self._log_names_clients)):
            detail = f"Not under MPS: {connected if has_server else 0} of {expected} programs reached the daemon."
            return [Evidence(label=label, verdict="contradicted", detail=detail)]
        if not connected:
            used = Evidence(label=label, verdict="unverified", detail="A server runs, but the log names no clients.")
        else:
            used = Evidence(label=label, verdict="verified", detail=f"The daemon served {plural(expected, 'client')}.")
        return [used, *self._share_evidence()]

    def _share_evidence(self) -> list[Evidence]:
        percent, limit, whole = self._wanted.percent, self._limits[0], _whole.get(self._gpus[0].uuid)
        label = f"gpu_memory: {format_size(limit)}" if limit and percent == 100 else f"the MPS share of {percent:g}%"
        if percent == 100 and not limit:
            return []
        if not self._seen:
            return [Evidence(label=label, verdict="unverified", detail="It was set, but CUDA could not be asked.")]
        got = self._seen["multiprocessors"]
        holds = (not limit or self._seen["free_bytes"] <= limit) and (
            percent == 100 or not whole or abs(got - whole * percent / 100) <= _ROUNDING
        )
        of_whole = f" of {whole}" if whole and percent < 100 else ""
        detail = f"A client gets {got}{of_whole} multiprocessors and {format_size(self._seen['free_bytes'])}."
        data = {**self._seen, "of_multiprocessors": whole}
        return [Evidence(label=label, verdict="verified" if holds else "contradicted", detail=detail, data=data)]

    def stop(self) -> None:
        if not self._daemon.ending:
            self._ask("quit")
        self._daemon.stop()
