"""What the host lays out for the GPU: tiles, the packed database, shards and slabs."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.proteins import packed, proteins

from warpsweep.errors import InputError
from warpsweep.workloads.search import database as packing
from warpsweep.workloads.search.gpu.layout import LANES, batches_of, best_width, lay_out_queries
from warpsweep.workloads.search.gpu.slabs import assign_to_shards, plan_memory
from warpsweep.workloads.search.proteins import Hits, generate
from warpsweep.workloads.search.reference import CpuEngine, score_all

TARGETS = generate("target", 3000)
WIDTHS = (8, 16, 24, 32)


@pytest.fixture(scope="module")
def database():
    return packed(TARGETS)


def test_tiles_hold_each_residue_once_and_end_each_query_with_a_barrier():
    queries = generate("query", 400)
    tiles = lay_out_queries(queries.starts[:-1], queries.lengths, 32)
    chain_of = np.searchsorted(tiles.chain_starts, np.arange(len(tiles.lanes)) // LANES, side="right")
    for query in range(1, len(queries)):
        lanes = np.flatnonzero(tiles.lanes[:, 0] == query)
        assert np.all(np.diff(lanes) == 1)
        assert len(set(chain_of[lanes])) == 1
        assert tiles.lanes[lanes, 2].tolist() == [32] * (len(lanes) - 1) + [queries.lengths[query] % 32]
        assert tiles.lanes[lanes[0], 1] == queries.starts[query]
    assert queries.lengths.sum() / (len(tiles.lanes) * 32) > 0.93


def test_a_single_query_gets_the_narrowest_tile_that_holds_it():
    assert [best_width(np.array([length]), WIDTHS) for length in (100, 511, 512, 1400, 2000)] == [8, 8, 16, 24, 32]
    assert best_width(generate("query", 500).lengths, WIDTHS) == 32


@given(
    st.lists(st.integers(0, 1100) | st.sampled_from([256, 257, 512, 513]), min_size=1, max_size=60),
    st.sampled_from(WIDTHS),
)
def test_batches_fit_their_room_and_hold_every_query(lengths, cells):
    batches = list(batches_of(proteins(*("W" * length for length in lengths)), 25, 12_000, [cells], 186))
    assert [row for batch in batches for row in range(batch.rows.start, batch.rows.stop)] == list(range(len(lengths)))
    assert all(batch.words.nbytes <= 12_000 and len(batch) <= 25 for batch in batches)


def test_the_packed_database_holds_every_copy_longest_first(monkeypatch):
    monkeypatch.setattr(packing, "_WORDS_A_STEP", 1000)
    database = packed(generate("target", 70), 200)
    by_rank = database.by_rank()
    assert np.all(np.diff(database.lengths) <= 0)
    assert sorted(database.indices.tolist()) == list(range(200))
    for rank, index in enumerate(database.indices.tolist()):
        assert by_rank.letters(rank) == database.by_index.letters(index) == TARGETS.letters(index % 70)
    assert database.by_index.name(71) == "generated_target_2"


@pytest.mark.parametrize("shards", [1, 2, 3, 8])
def test_shards_have_each_target_once_and_equal_residues(database, shards):
    assigned = assign_to_shards(database, shards)
    assert sorted(np.concatenate(assigned).tolist()) == list(range(len(database)))
    assert all(np.all(np.diff(ranks) > 0) for ranks in assigned)
    residues, counts = [database.lengths[ranks].sum() for ranks in assigned], [len(ranks) for ranks in assigned]
    assert max(residues) < 1.03 * min(residues)
    # Short targets cost more for each residue, so no shard may get them all.
    assert max(counts) < 1.2 * min(counts)


@pytest.mark.parametrize("targets", [2, 900])
def test_merged_shards_give_the_hits_of_the_whole(targets):
    # Copies tie, and lie in different shards.
    database, queries = packed(generate("target", min(targets, 30)), targets), generate("query", 3)
    scores = np.array([score_all(queries[query], database.by_rank()) for query in range(3)], dtype=np.uint64)
    keys = scores << 32 | ~database.indices.astype(np.uint32)
    padded = (np.pad(keys[:, ranks], ((0, 0), (0, 300))) for ranks in assign_to_shards(database, 4))
    expected, _ = CpuEngine(database).search(queries)
    merged = Hits.empty(*expected.scores.shape)
    merged.merge(slice(0, 3), [np.sort(shard)[:, ::-1][:, :300] for shard in padded])
    np.testing.assert_array_equal(merged.targets, expected.targets)
    np.testing.assert_array_equal(merged.scores, expected.scores)


@settings(max_examples=60)
@given(st.integers(2**18, 2**22) | st.integers(2**18, 2**37), st.integers(1, 3))
def test_a_plan_keeps_to_its_budget_and_has_every_target(database, budget, shards):
    ranks = assign_to_shards(database, shards)[0]
    plan = plan_memory(database, ranks, budget, blocks=264)
    assert plan.size <= min(budget, 2**30)
    assert np.array_equal(np.concatenate([slab.ranks for slab in plan.slabs]), ranks)
    size = database.lengths[ranks].sum()
    assert plan.is_resident if budget > 1.5 * size else True
    assert not plan.is_resident if budget < size else True
    for slab in plan.slabs:
        assert slab.size <= plan.buffers["targets"] / (1 if plan.is_resident else 2)
        assert 4 * plan.batch * len(slab) <= plan.buffers["scores"]
        assert np.diff(slab.starts[slab.chunk_starts]).max() < slab.carry_words <= plan.buffers["carries"] / 8


def test_a_slab_is_laid_out_as_the_kernel_reads_it(database):
    slab = plan_memory(database, assign_to_shards(database, 2)[1], 2**19, blocks=264).slabs[1]
    memory = np.zeros(slab.size, dtype=np.uint8)
    slab.fill(memory, database)
    starts, indices, chunks, words = np.split(
        memory.view(np.uint32), np.cumsum([len(slab) + 1, len(slab), len(slab.chunk_starts)])
    )
    assert (chunks[0], chunks[-1]) == (0, len(slab))
    for target, index in enumerate(indices.tolist()):
        residues = words[starts[target] : starts[target + 1]].view(np.uint8)
        assert residues[: TARGETS.lengths[index]].tolist() == TARGETS[index].tolist()


def test_a_budget_that_holds_no_sequence_says_so():
    database = packed(proteins("W" * 900_000))
    with pytest.raises(InputError, match="1 MiB of GPU memory is too little for a target of 900,000 residues"):
        plan_memory(database, np.arange(1), 2**20, blocks=264)
    with pytest.raises(InputError, match="too small for query p0"):
        list(batches_of(proteins("W" * 9000), 10, 2**15, WIDTHS, 186))
