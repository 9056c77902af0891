import subprocess
from functools import partial

import numpy as np
import pytest
from support.proteins import packed, proteins, random_sequence, real_proteins
from support.tools import need_program

from warpsweep.sdk import WrongAnswerError
from warpsweep.workloads.search.check import check
from warpsweep.workloads.search.proteins import MATRIX, generate, load
from warpsweep.workloads.search.reference import CpuEngine, score_all, score_pair


def by_definition(query, target):
    h = np.zeros((len(query) + 1, len(target) + 1), dtype=int)
    for i, j in np.ndindex(len(query), len(target)):
        h[i + 1, j + 1] = max(0, h[i, j] + int(MATRIX[query[i], target[j]]))
    return h.max()


def cpu_engine(targets):
    return CpuEngine(packed(targets))


def gpu_engine(targets, spec=None, **options):
    from warpsweep.workloads.search.gpu.engine import GpuEngine
    from warpsweep.workloads.search.gpu.shard import GpuSpec

    return GpuEngine(packed(targets), spec=spec and GpuSpec(*spec), **options)


GPU_ENGINES = [
    pytest.param(partial(gpu_engine, **options), id=name, marks=pytest.mark.gpu)
    for name, options in {
        "gpu": {},
        "as-on-ampere": {"spec": (80, 164 * 1024)},
        "as-on-turing": {"spec": (75, 64 * 1024)},
        "three-shards-on-one-gpu": {"devices": (0, 0, 0)},
        "small-budget": {"budget": 2**22},
    }.items()
]
ENGINES = [pytest.param(cpu_engine, id="cpu"), *GPU_ENGINES]


@pytest.mark.parametrize(
    ("query", "target", "score"),
    [
        ("W", "W", 11),
        ("WCW", "WCW", 31),
        ("W", "P", 0),
        ("WXW", "WXW", 21),
        ("BZJ", "DEL", 15),
        ("UO", "UO", 0),
        ("", "W", 0),
    ],
)
@pytest.mark.parametrize("engine", ENGINES)
def test_known_scores(engine, query, target, score):
    hits, _ = engine(proteins(target)).search(proteins(query))
    assert hits.scores.tolist() == [[score]]


def test_both_numpy_methods_follow_the_definition():
    random = np.random.default_rng(1)
    sequences = proteins(*(random_sequence(random, length) for length in (0, 1, 3, 4, 5, 8, 17, 40, 41)))
    for index in range(len(sequences)):
        expected = [by_definition(sequences[index], sequences[other]) for other in range(len(sequences))]
        assert score_all(sequences[index], sequences).tolist() == expected
        assert [score_pair(sequences[index], sequences[other]) for other in range(len(sequences))] == expected


@pytest.mark.parametrize("engine", ENGINES)
def test_a_diagonal_never_runs_on_into_the_next_sequence(engine):
    sides = proteins("W" * 4, "W" * 32, "W" * 31, "W" * 64)
    hits, _ = engine(sides).search(sides)
    assert (hits.scores // 11).tolist() == [[4, 4, 4, 4], [32, 32, 31, 4], [31, 31, 31, 4], [64, 32, 31, 4]]


@pytest.mark.parametrize("engine", ENGINES)
def test_the_best_300_are_kept_and_ties_go_to_the_earlier_target(engine):
    hits, _ = engine(proteins("WW", "WWW", "P").cycled(600)).search(proteins("WWW"))
    assert hits.targets[0].tolist() == [*range(1, 600, 3), *range(0, 300, 3)]


@pytest.mark.parametrize("engine", ENGINES)
def test_scores_stay_exact_past_16_bits(engine):
    long = random_sequence(np.random.default_rng(2), 35_000)
    sides = proteins(long, "W" * 2978, "W" * 2979)
    hits, _ = engine(sides).search(sides)
    itself = sum(int(MATRIX[residue, residue]) for residue in sides[0])
    assert hits.scores[0, 0] >= itself > 2**17
    assert hits.scores[0, 0] == score_pair(sides[0], sides[0])
    assert hits.scores[1:, :2].tolist() == [[32758, 32758], [32769, 32758]]


@pytest.mark.parametrize("engine", GPU_ENGINES)
def test_the_gpu_equals_the_reference_at_every_edge_of_a_lane_and_a_tile(engine):
    random = np.random.default_rng(3)
    # Pieces of one ancestor, so that the best diagonals cross the edges.
    ancestor = random_sequence(random, 7000)
    edges = [edge + step for edge in (1, 16, 32, 512, 1024, 2048, 4096, 6144) for step in (-1, 0, 1)]
    queries = proteins(*(ancestor[:length] for length in edges))
    pieces = zip(random.integers(0, 6000, 280), random.integers(0, 1500, 280), strict=True)
    targets = proteins(ancestor, *(ancestor[start : start + length] for start, length in pieces))
    found, expected = engine(targets).search(queries)[0], cpu_engine(targets).search(queries)[0]
    np.testing.assert_array_equal(found.scores, expected.scores)
    np.testing.assert_array_equal(found.targets, expected.targets)


@pytest.mark.parametrize("engine", GPU_ENGINES)
def test_the_gpu_gives_every_copy_of_a_query_the_same_hits_across_batches(engine):
    queries, targets = generate("query", 7), generate("target", 900)
    found, expected = engine(targets).search(queries.cycled(5000))[0], cpu_engine(targets).search(queries)[0]
    np.testing.assert_array_equal(found.scores, np.resize(expected.scores, (5000, 300)))
    np.testing.assert_array_equal(found.targets, np.resize(expected.targets, (5000, 300)))


@pytest.mark.parametrize("engine", GPU_ENGINES)
def test_scores_stay_exact_where_a_half_stops_counting(engine):
    # Odd steps, which a half above 2,048 would round.
    sides = proteins(*("W" * 180 + "K" * length for length in range(8, 24)))
    found, expected = engine(sides).search(sides)[0], cpu_engine(sides).search(sides)[0]
    assert expected.scores.min() < 2037 < 2048 < expected.scores.max()
    np.testing.assert_array_equal(found.scores, expected.scores)


@pytest.mark.gpu
@pytest.mark.parametrize("length", [300, 800, 1300, 1900, 2100, 3000])
def test_each_width_of_tile_is_exact(length):
    targets = generate("target", 700)
    query = proteins((targets.letters(int(targets.lengths.argmax())).decode() * 3)[:length])
    found, expected = gpu_engine(targets).search(query)[0], cpu_engine(targets).search(query)[0]
    np.testing.assert_array_equal(found.scores, expected.scores)
    np.testing.assert_array_equal(found.targets, expected.targets)


@pytest.mark.gpu
@pytest.mark.parametrize("devices", [(0,), (0, 0)])
def test_streaming_gives_the_same_hits(devices):
    queries, targets = generate("query", 700), generate("target", 20_000).cycled(50_000)
    streaming, resident = gpu_engine(targets, devices=devices, budget=2**21), gpu_engine(targets)
    assert all(len(shard.plan.slabs) > 20 and not shard.plan.is_resident for shard in streaming.shards)
    assert streaming.gpu_bytes <= 2**21
    found, busy_s = streaming.search(queries)
    expected, _ = resident.search(queries)
    assert len(busy_s) == len(devices)
    assert check(queries, targets, expected, on_gpu=True) > 10_000
    np.testing.assert_array_equal(found.scores, expected.scores)
    np.testing.assert_array_equal(found.targets, expected.targets)


@pytest.mark.parametrize("on_gpu", [False, True])
def test_the_check_finds_wrong_scores_wrong_order_and_missing_hits(on_gpu):
    queries, targets = generate("query", 2), generate("target", 320)

    def check_after(spoil):
        hits, _ = cpu_engine(targets).search(queries)
        spoil(hits)
        return check(queries, targets, hits, on_gpu=on_gpu)

    def drop_the_longest_target(hits):
        scores = score_all(queries[1], targets)
        scores[targets.lengths.argmax()] = -1
        hits.targets[1] = np.argsort(-scores, kind="stable")[:300]
        hits.scores[1] = scores[hits.targets[1]]

    assert check_after(lambda hits: None) > 40
    with pytest.raises(WrongAnswerError, match="the reference gives"):
        check_after(lambda hits: hits.scores.__setitem__((1, 0), 9999))
    with pytest.raises(WrongAnswerError, match="out of order"):
        check_after(lambda hits: hits.scores.__setitem__((1, 0), 0))
    with pytest.raises(WrongAnswerError, match="missing from the hits"):
        check_after(drop_the_longest_target)


def test_generated_proteins_are_fixed_and_say_what_they_are():
    few, many = generate("query", 3), generate("query", 50)
    assert few.name(0) == "generated_query_1"
    assert all(np.array_equal(few[index], many[index]) for index in range(3))
    assert not np.array_equal(few[0][:30], generate("target", 3)[0][:30])


def test_real_proteins_score_as_in_mmseqs(tmp_path):
    need_program("mmseqs")
    query, target = real_proteins()
    queries, targets = load("query", query, 10), load("target", target, 250)
    for name, side in (("q", queries), ("t", targets)):
        lines = (f">{index}\n{side.letters(index).decode()}\n" for index in range(len(side)))
        (tmp_path / f"{name}.fa").write_text("".join(lines))
    for command in (
        "createdb q.fa q --shuffle 0",
        "createdb t.fa t --shuffle 0",
        "ungappedprefilter q t out --comp-bias-corr 0 --min-ungapped-score 0 --max-seqs 20000 -e inf --threads 1",
        "createtsv q t out out.tsv",
    ):
        subprocess.run(["mmseqs", *command.split()], cwd=tmp_path, check=True, capture_output=True)
    theirs = np.loadtxt(tmp_path / "out.tsv", dtype=int, usecols=(0, 1, 2))
    ours = np.array([score_all(queries[index], targets) for index in range(len(queries))])
    assert len(theirs) == ours.size
    # Its 8-bit cells stop at 251.
    np.testing.assert_array_equal(theirs[:, 2], ours[theirs[:, 0], theirs[:, 1]].clip(max=251))
