"""A run's ranks. They may be on any node, so they speak through files beside the run's folder."""

import json
import shutil
import signal
import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from warpsweep.hardware.selection import Hardware
from warpsweep.metrics.json_lines import Reported, read_reported
from warpsweep.model.run import Evidence
from warpsweep.runner.process.log import CappedLog
from warpsweep.runner.process.supervisor import Outcome
from warpsweep.units import plural

_RANK = Path(__file__).with_name("rank.py")
_MOST_NAMED = 8


@dataclass(frozen=True)
class Rank:
    number: int
    # How often the launcher has started it.
    starts: int
    # What rank.py has said.
    facts: dict[str, Any]
    reported: Reported


class Ranks:
    def __init__(
        self,
        hardware: Hardware,
        run_dir: Path,
        argv: Sequence[Sequence[str]],
        gpus: str | None,
        *,
        is_torchrun: bool = False,
    ) -> None:
        """`argv` are each rank's. `gpus` are the node's; None leaves them to the launcher."""
        self._hardware = hardware
        self._numbers = range(len(argv))
        # Not inside the run's folder, which is the program's to clear. Private, since nothing in it is masked yet.
        self.folder = run_dir.with_name(f"{run_dir.name}.ranks")
        self.folder.mkdir(mode=0o700)
        # Made here, since a shared file system may not show another node's new file for a minute.
        for name in (f"{number}.{kind}" for number in self._numbers for kind in ("state", "log", "metrics")):
            (self.folder / name).touch()
        job = {"argv": argv, "gpus": gpus, "ranks_per_node": hardware.ranks_per_node, "is_torchrun": is_torchrun}
        (self.folder / "job").write_text(json.dumps(job))
        self.argv = [sys.executable, "-I", "-S", str(_RANK), str(self.folder)]
        self.launcher_log = self.folder / "launcher.log"
        self.each: list[Rank] = []
        self._omitted_bytes = 0

    def gather(self, logs: Sequence[Path], overflows: Sequence[Path | None]) -> None:
        """Moves each rank's output to its log. The launcher's follows that of the first to fail, or else rank 0's."""
        for number in self._numbers:
            lines = [json.loads(line) for line in (self.folder / f"{number}.state").read_text().split("\n")[:-1]]
            facts = {name: value for line in lines for name, value in line.items()}
            reported = read_reported(self.folder / f"{number}.metrics")
            self.each.append(Rank(number, sum("host" in line for line in lines), facts, reported))
        first = self._first_to_fail
        for number, target, overflow in zip(self._numbers, logs, overflows, strict=True):
            log = CappedLog(target, overflow)
            launchers = [self.launcher_log] * (number == (first.number if first else 0))
            for source in filter(Path.exists, [self.folder / f"{number}.log", *launchers]):
                with source.open("rb") as file:
                    while chunk := file.read(2**20):
                        log.write(chunk)
            log.close()
            self._omitted_bytes += log.omitted_bytes

    @property
    def _first_to_fail(self) -> Rank | None:
        failed = (rank for rank in self.each if "ended" in rank.facts and rank.facts["exit_code"])
        return min(failed, key=lambda rank: rank.facts["ended"], default=None)

    def remove_folder(self) -> None:
        # A rank that could not be ended may still hold a file open.
        shutil.rmtree(self.folder, ignore_errors=True)

    def outcome(self, of_launcher: Outcome) -> tuple[Outcome, str]:
        """With the ranks' own times and the first failure among them, and whose failure it is."""
        ended = [rank for rank in self.each if "ended" in rank.facts]
        whole = replace(
            of_launcher,
            wall_s=max((rank.facts.get("wall_s", 0) for rank in ended), default=0) or of_launcher.wall_s,
            each_wall_s=[rank.facts.get("wall_s", 0) for rank in ended],
            disk_read_bytes=sum(rank.facts.get("read_bytes", 0) for rank in ended),
            omitted_bytes=self._omitted_bytes,
            left_running=sum(rank.facts.get("left_running", 0) for rank in ended),
        )
        if (first := self._first_to_fail) is None:
            return whole, "The launcher"
        failure = {"exit_code": first.facts["exit_code"], "start_error": first.facts.get("start_error")}
        return replace(whole, failed_launch=first.number, **failure), f"Rank {first.number}"

    @property
    def unfinished(self) -> str:
        # A launcher that ends the run may reach a program before its rank.py, which then notes that end.
        killed = (None, -signal.SIGKILL, -signal.SIGTERM)
        left = [str(rank.number) for rank in self.each if rank.facts.get("exit_code") in killed]
        if not left:
            return "Every rank had ended, but not the launcher."
        if len(left) == len(self.each):
            return "No rank had ended."
        return f"Still running: rank {', '.join(left[:_MOST_NAMED])}{' and more' * (len(left) > _MOST_NAMED)}."

    def evidence(self) -> list[Evidence]:
        return [self._of_placement(), *([self._of_cpus(self._hardware.cpus)] if self._hardware.cpus else [])]

    def _of_cpus(self, wanted: int) -> Evidence:
        by_host: dict[str, set[int]] = {}
        for rank in (rank for rank in self.each if rank.starts):
            by_host.setdefault(rank.facts["host"], set()).update(rank.facts["cpus"])
        count = next((len(cpus) for cpus in by_host.values() if len(cpus) != wanted), wanted)
        detail = f"A node's ranks could run on {plural(count, 'CPU')}."
        return Evidence(label=f"cpus: {wanted}", verdict="verified" if count == wanted else "unverified", detail=detail)

    def _of_placement(self) -> Evidence:
        hardware, label = self._hardware, f"ranks: {len(self.each)}"
        hosts = Counter(rank.facts["host"] for rank in self.each if rank.starts)
        gpus = min((rank.facts["gpus"] for rank in self.each if rank.starts), default=0)
        if odd := next((rank for rank in self.each if rank.starts != 1), None):
            wrong = f"Rank {odd.number} was started {plural(odd.starts, 'time')}. Does the launcher get {{ranks}}?"
        elif any("ended" not in rank.facts for rank in self.each):
            wrong = f"The launcher ended before the ranks. {self.unfinished}"
        elif len(hosts) != hardware.nodes:
            wrong = f"The ranks ran on {plural(len(hosts), 'node')}, not on {hardware.nodes}."
        elif (most := max(hosts.values())) > hardware.ranks_per_node:
            wrong = f"The launcher put {most} ranks on one node, not {hardware.ranks_per_node}."
        elif gpus < (hardware.gpus or 0):
            wrong = f"A node's ranks were given {plural(gpus, 'GPU')}, not {hardware.gpus}."
        else:
            detail = f"Each started once, on {plural(len(hosts), 'node')}."
            if 0 < gpus < hardware.ranks_per_node:
                detail += f" {hardware.ranks_per_node} ranks shared {plural(gpus, 'GPU')}."
            return Evidence(label=label, verdict="verified", detail=detail, data={"hosts": ",".join(sorted(hosts))})
        return Evidence(label=label, verdict="contradicted", detail=wrong)
