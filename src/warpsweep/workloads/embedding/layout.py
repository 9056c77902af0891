"""What the kernels are compiled with, and the memory that they need. It takes no GPU to work out."""

from pathlib import Path

from warpsweep.workloads.embedding import EPSILON, LEARNING_RATE, LONG_RUN, Params
from warpsweep.workloads.embedding.inputs import PATTERN_ROWS

_SOURCES = ("common", "sort", "rows", "update", "screen")
OPTIONS = ("--std=c++17",)
LANES = 32
DIGIT_BITS = 9
# A block of the sort has a thread for each.
BINS = 1 << DIGIT_BITS
SORT_TILE = 8 * BINS
SHORT_THREADS = 128
LONG_BLOCKS_A_MULTIPROCESSOR = 2


def long_threads(dim: int) -> int:
    """Each warp keeps a row of sums in shared memory, and a block has 48 KiB."""
    return 512 if dim <= 512 else 256


def sort_shifts(rows: int) -> range:
    """A pass for each digit that a table's row numbers have."""
    return range(0, max(1, (rows - 1).bit_length()), DIGIT_BITS)


def tiles_a_table(params: Params) -> int:
    return -(-params.batch * params.bag // SORT_TILE)


def kernel_source(params: Params) -> str:
    defined = {
        "DIM": params.dim,
        "IS_HALF": int(params.precision == "fp16"),
        "LANES": LANES,
        "DIGIT_BITS": DIGIT_BITS,
        "SORT_TILE": SORT_TILE,
        "LONG_RUN": LONG_RUN,
        "SHORT_THREADS": SHORT_THREADS,
        "LONG_THREADS": long_threads(params.dim),
        "LONG_BLOCKS": LONG_BLOCKS_A_MULTIPROCESSOR,
        "PATTERN_ROWS": PATTERN_ROWS,
        "LEARNING_RATE": f"{LEARNING_RATE}f",
        "EPSILON": f"{EPSILON}f",
    }
    texts = [Path(__file__).with_name(f"{name}.cu").read_text() for name in _SOURCES]
    return "\n".join([*(f"#define {name} {value}" for name, value in defined.items()), *texts])


def data_bytes(params: Params) -> dict[str, int]:
    return {
        "weights": params.all_rows * params.row_bytes,
        "state": 4 * params.all_rows,
        "gradients": params.all_bags * params.row_bytes,
        "indices": 4 * params.all_indices,
        "pattern": PATTERN_ROWS * params.row_bytes,
        "doubts": 4 * params.tables,
    }


def workspace_bytes(params: Params) -> dict[str, int]:
    """Enough for any indices, since the host never learns what the runs are. Nothing here depends on `rows`."""
    indices = params.all_indices
    split_runs = max(1, indices // (params.longest_segment + 1))
    return {
        "pairs": 8 * indices,
        "spare_pairs": 8 * indices,
        "counts": 4 * params.tables * BINS * tiles_a_table(params),
        "totals": 4 * params.tables * BINS,
        "tally": 12,
        # Only a split run's last segment can be shorter than a long run.
        "segments": 16 * (indices // LONG_RUN + split_runs),
        "split_sums": 4 * params.dim * split_runs,
        "arrivals": 4 * split_runs,
    }
