"""Checks a sample of a search's answer, and writes its hits."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from warpsweep.sdk import WrongAnswerError
from warpsweep.workloads.search.proteins import Hits, Proteins, encode
from warpsweep.workloads.search.reference import score_all, score_pair

# (queries, hits of each, other targets of each). The CPU's answer is checked by the slower second method.
_GPU_SAMPLE = (12, 300, 700)
_CPU_SAMPLE = (4, 12, 12)
HITS_HEADER = "query\ttarget\tscore\n"


def check(queries: Proteins, targets: Proteins, hits: Hits, *, on_gpu: bool) -> int:
    """Returns the number of pairs that were scored again."""
    query_count, hit_count, other_count = _GPU_SAMPLE if on_gpu else _CPU_SAMPLE
    random = np.random.default_rng(0)
    pairs = 0
    for query in _sample(queries, query_count, random):
        found, scores = hits.targets[query], hits.scores[query]
        if found.min() < 0 or found.max() >= len(targets) or len(set(found.tolist())) != len(found):
            raise WrongAnswerError(f"The hits of query {query + 1} repeat a target, or name one that does not exist.")
        if not np.array_equal(np.lexsort((found, -scores)), np.arange(len(found))):
            raise WrongAnswerError(f"The hits of query {query + 1} are out of order.")
        ranks = np.unique(np.linspace(0, len(found) - 1, hit_count).astype(int))
        sample = np.union1d(found[ranks], _sample(targets, other_count, random))
        expected = _rescore(queries[query], targets, sample.tolist(), on_gpu=on_gpu)
        reported = dict(zip(found.tolist(), scores.tolist(), strict=True))
        for target, score in zip(sample.tolist(), expected, strict=True):
            pair = f"Query {query + 1} ({queries.name(query)}) against target {target + 1} ({targets.name(target)})"
            if reported.get(target, score) != score:
                raise WrongAnswerError(f"{pair} scored {reported[target]}; the reference gives {score}.")
            if target not in reported and (score, -target) > (scores[-1], -found[-1]):
                raise WrongAnswerError(f"{pair} scores {score} by the reference, but is missing from the hits.")
        pairs += len(sample)
    return pairs


def _sample(proteins: Proteins, count: int, random: np.random.Generator) -> list[int]:
    """The longest, the shortest and the last, where bugs are most likely, and a random rest."""
    extremes = [int(proteins.lengths.argmax()), int(proteins.lengths.argmin()), len(proteins) - 1]
    others = random.choice(len(proteins), min(len(proteins), count - len(extremes)), replace=False)
    return sorted({*extremes, *others.tolist()})


def _rescore(query: NDArray[np.uint8], targets: Proteins, sample: list[int], *, on_gpu: bool) -> list[int]:
    if not on_gpu:
        return [score_pair(query, targets[index]) for index in sample]
    scores: list[int] = score_all(query, encode([], [targets.letters(index) for index in sample])).tolist()
    return scores


def write_hits(path: Path, queries: Proteins, targets: Proteins, hits: Hits) -> None:
    with path.open("w", encoding="utf-8") as file:
        file.write(HITS_HEADER)
        query_names, target_names = ([as_field(name) for name in side.names] for side in (queries, targets))
        for index in range(len(queries)):
            name = query_names[index % len(query_names)]
            row = zip((hits.targets[index] % len(target_names)).tolist(), hits.scores[index].tolist(), strict=True)
            file.write("".join(f"{name}\t{target_names[target]}\t{score}\n" for target, score in row))


def as_field(name: str) -> str:
    return '"' + name.replace('"', '""') + '"' if '"' in name else name
