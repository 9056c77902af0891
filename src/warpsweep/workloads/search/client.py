"""A run against the built-in engine's server. It loads neither CUDA nor, for a FASTA file, NumPy."""

import pickle
import socket
from pathlib import Path
from typing import Any

from warpsweep import sdk
from warpsweep.workloads.search import GENERATED, Params
from warpsweep.workloads.search.fasta import read_fasta
from warpsweep.workloads.search.timing import time_search


def address() -> str:
    """In a private folder, so each side may trust the other's pickles."""
    return str(sdk.service_dir() / "search")


def _request(message: object) -> Any:
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(address())
        with connection.makefile("rwb") as stream:
            pickle.dump(message, stream)
            stream.flush()
            return pickle.load(stream)


def _read_queries(params: Params) -> list[bytes]:
    if params.query == GENERATED:
        from warpsweep.workloads.search.proteins import load_in_parts

        (part,) = load_in_parts("query", GENERATED, params.queries)
        distinct = [part.letters(index) for index in range(len(part))]
    else:
        distinct = [
            sequence for _, part in read_fasta(Path(params.query).expanduser(), params.queries) for sequence in part
        ]
    return [distinct[index % len(distinct)] for index in range(params.queries or len(distinct))]


def run_as_client(params: Params, gpus: int) -> None:
    laps = sdk.Laps()
    laps.end("import")
    queries, info = _read_queries(params), _request(None)
    laps.end("read")
    hits = time_search(lambda: _request(queries), sum(map(len, queries)), info, laps)
    if sdk.run_kind() == "check":
        from warpsweep.workloads.search.builtin import Builtin

        Builtin(params, gpus, None).check_served(hits)
