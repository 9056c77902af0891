"""The built-in engine's three parts in a point: preparing, serving, and one run."""

import os
import pickle
import socket
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

import numpy as np

from warpsweep import sdk
from warpsweep.sdk import READY, Laps
from warpsweep.workloads.search import GENERATED, Params, client
from warpsweep.workloads.search.check import check, write_hits
from warpsweep.workloads.search.database import Database, open_database
from warpsweep.workloads.search.jit import JitCaches
from warpsweep.workloads.search.proteins import Hits, Proteins, encode, load
from warpsweep.workloads.search.reference import CpuEngine
from warpsweep.workloads.search.timing import EngineInfo, peak_host_bytes, time_search


class _Engine(Protocol):
    def search(self, queries: Proteins) -> tuple[Hits, list[float]]: ...


@dataclass(frozen=True)
class Builtin:
    params: Params
    gpus: int
    gpu_memory: int | None

    def _database(self) -> Database:
        return open_database(self.params.target, self.params.targets)

    def _queries(self) -> Proteins:
        return load("query", self.params.query, self.params.queries)

    def prepare(self) -> None:
        params = self.params
        for file in self._database().files + ([] if params.query == GENERATED else [Path(params.query).expanduser()]):
            sdk.report_input(file)
        devices = os.environ.get("CUDA_VISIBLE_DEVICES", "").replace("/", "_")[:200]
        compiled = sdk.scratch_dir() / f"search-{params.jit}-{params.kernel}-{devices}"
        if self.gpus and params.jit != "cold" and not compiled.exists():
            Builtin(Params(jit=params.jit, kernel=params.kernel, targets=1), self.gpus, None)._start_engine(Laps())
            compiled.touch()

    def _start_engine(self, laps: Laps) -> tuple[_Engine, EngineInfo]:
        database = self._database()
        residues = int(database.lengths.sum())
        if not self.gpus:
            engine = CpuEngine(database)
            laps.end("read")
            return engine, EngineInfo(residues, None, ["This ran on the CPU, with NumPy."], [])
        laps.end("read")
        caches = JitCaches(self.params.jit, sdk.scratch_dir())
        from warpsweep.workloads.search.gpu.engine import GpuEngine

        laps.end("import")
        gpus = GpuEngine(database, range(self.gpus), budget=self.gpu_memory, kernel=self.params.kernel, laps=laps)
        evidence = gpus.evidence + (
            [caches.evidence(through_cupy=True)] if sdk.is_prepared() and not self.params.server else []
        )
        return gpus, EngineInfo(residues, gpus.gpu_bytes, gpus.notes, evidence)

    def serve(self) -> None:
        """Serves one client at a time. None gets the EngineInfo, and a list of sequences gets their hits."""
        engine, info = self._start_engine(Laps())
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(client.address())
            listener.listen(sdk.clients())
            print(READY, flush=True)
            while True:
                with listener.accept()[0] as connection, connection.makefile("rwb") as stream:
                    sequences = pickle.load(stream)
                    if sequences is None:
                        pickle.dump(replace(info, host_bytes=peak_host_bytes()), stream)
                    else:
                        pickle.dump(_answer(engine, sequences), stream)

    def run(self) -> None:
        laps = Laps()
        laps.end("import")
        queries = self._queries()
        engine, info = self._start_engine(laps)
        hits = time_search(lambda: engine.search(queries), int(queries.lengths.sum()), info, laps)
        if sdk.run_kind() == "check":
            self._check(queries, hits)

    def check_served(self, hits: list[bytes]) -> None:
        queries = self._queries()
        self._check(queries, Hits(*(np.frombuffer(side, dtype=np.int32).reshape(len(queries), -1) for side in hits)))

    def _check(self, queries: Proteins, hits: Hits) -> None:
        targets = self._database().by_index
        print(f"{check(queries, targets, hits, on_gpu=bool(self.gpus)):,} sampled pairs agree with the reference.")
        sdk.report_note("A sample of the scores was checked, and equals the reference's.")
        if self.params.keep_hits and sdk.is_first_client():
            write_hits(sdk.run_dir() / "hits.tsv", queries, targets, hits)


def _answer(engine: _Engine, sequences: list[bytes]) -> tuple[list[bytes], list[float]]:
    hits, busy_s = engine.search(encode([f"number {index + 1}" for index in range(len(sequences))], sequences))
    return [hits.targets.tobytes(), hits.scores.tobytes()], busy_s
