"""What goes into MMseqs2 and comes out of it. It needs NumPy, which a timed run of MMseqs2 does not load."""

from collections.abc import Callable, Iterator
from itertools import count as counting
from itertools import islice
from pathlib import Path

from warpsweep import sdk
from warpsweep.workloads.search import Params, Side
from warpsweep.workloads.search.check import HITS_HEADER, as_field
from warpsweep.workloads.search.database import open_database
from warpsweep.workloads.search.mmseqs import files as mmseqs_files
from warpsweep.workloads.search.proteins import Proteins, encode, load, load_in_parts
from warpsweep.workloads.search.reference import score_all

_CHECKED_QUERIES = 12
# Its 8-bit cells on the CPU stop here.
_SATURATED = 251


def write_fasta(path: Path, side: Side, source: str, count: int | None) -> None:
    """Clean, and named by index: createdb refuses a byte-order mark, takes a truncated file, and masks lower case."""

    def sequences() -> Iterator[bytes]:
        for _ in counting() if count else [0]:
            for part in load_in_parts(side, source, count):
                yield from (part.letters(index) or b"X" for index in range(len(part)))

    with path.open("wb") as file:
        file.writelines(b">%d\n%s\n" % numbered for numbered in enumerate(islice(sequences(), count)))


def _rows(table: Path) -> Iterator[list[str]]:
    with table.open(encoding="utf-8", errors="replace") as file:
        yield from (line.rstrip("\n").split("\t")[:3] for line in file)


def check_hits(table: Path, params: Params) -> None:
    """`table` is createtsv's."""
    queries = None if _is_prepared(params.query) else load("query", params.query, params.queries)
    targets = None if _is_prepared(params.target) else open_database(params.target, params.targets).by_index
    if queries and targets and params.mmseqs_command == "ungappedprefilter" and not params.mmseqs_flags:
        _compare(table, queries, targets)
        sdk.report_note(f"A sample of MMseqs2's scores was checked, and equals the reference's up to {_SATURATED}.")
    else:
        sdk.report_note("MMseqs2 has answered every query. With these settings, its scores are not checked.")
    if params.keep_hits and sdk.is_first_client():
        query_name, target_name = _namer(queries), _namer(targets)
        with (sdk.run_dir() / "hits.tsv").open("w", encoding="utf-8") as file:
            file.write(HITS_HEADER)
            file.writelines(f"{query_name(query)}\t{target_name(hit)}\t{score}\n" for query, hit, score in _rows(table))


def _is_prepared(source: str) -> bool:
    return mmseqs_files.is_database(Path(source).expanduser())


def _namer(proteins: Proteins | None) -> Callable[[str], str]:
    return lambda name: as_field(proteins.name(int(name)) if proteins else name)


def _compare(table: Path, queries: Proteins, targets: Proteins) -> None:
    step = -(-len(queries) // _CHECKED_QUERIES)
    sample: dict[str, dict[int, int]] = {str(query): {} for query in range(0, len(queries), step)}
    for query, hit, score in _rows(table):
        if query in sample:
            sample[query][int(hit)] = int(score)
    if not any(sample.values()):
        raise sdk.WrongAnswerError("MMseqs2 has found no hit for any of the sampled queries.")
    for query, hits in sample.items():
        expected = score_all(queries[int(query)], encode([], [targets.letters(target) for target in hits]))
        for (target, found), wanted in zip(hits.items(), expected.tolist(), strict=True):
            if min(found, _SATURATED) != min(wanted, _SATURATED):
                pair = f"{queries.name(int(query))} against {targets.name(target)}"
                raise sdk.WrongAnswerError(f"MMseqs2 scored {pair} {found}; the reference gives {wanted}.")
