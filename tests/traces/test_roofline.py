import pytest

from warpsweep.traces.ncu import read_ncu
from warpsweep.traces.ncu.roofline import metrics_among

# A card with 1 TB/s, 20 TFLOP/s in fp32, and 400 dense TFLOP/s in bf16.
CARD = {
    "gpu__time_duration.sum": ("us", 1000),
    "sm__cycles_elapsed.avg.per_second": ("Ghz", 2),
    "dram__cycles_elapsed.avg.per_second": ("cycle/nsecond", 1),
    "dram__bytes.sum.peak_sustained": ("byte/cycle", 1000),
    "sm__sass_thread_inst_executed_op_ffma_pred_on.sum.peak_sustained": ("inst/cycle", 5000),
    "sm__ops_path_tensor_src_bf16_dst_fp32.sum.peak_sustained": ("1/cycle", 400_000),
    "sm__ops_path_tensor_op_hgmma_src_bf16_dst_fp32_sparsity_off.sum.peak_sustained": ("1/cycle", 200_000),
}


def profile(megabytes, fmas, tensor, metrics=(), without=""):
    cells = CARD | {
        "dram__bytes.sum": ("Mbyte", megabytes),
        "smsp__sass_thread_inst_executed_op_ffma_pred_on.sum": ("inst", fmas),
        "sm__ops_path_tensor_src_bf16_dst_fp32.sum": ("", tensor),
    }
    cells.pop(without, None)
    rows = [["ID", "Process ID", "Kernel Name", *cells], ["", "", "", *(unit for unit, _ in cells.values())]]
    rows += [[launch, 1, "k", *(value for _, value in cells.values())] for launch in range(2)]
    return read_ncu("".join(",".join(f'"{cell}"' for cell in row) + "\n" for row in rows), metrics)


@pytest.mark.parametrize(
    ("counts", "expected"),
    [((800, 10**8, 0), ("fp32", 0.25, True, 0.8)), ((100, 10**8, 3 * 10**11), ("tensor bf16", 3000, False, 0.75))],
)
def test_a_kernel_and_its_roof(counts, expected):
    found = profile(*counts).counters[0].roofline
    assert (found.pipe, found.intensity, found.is_under_memory_roof, found.share_of_roof) == pytest.approx(expected)


@pytest.mark.parametrize(("capability", "share"), [(7, 0.375), (9, 0.75)])
def test_a_sparse_peak_is_halved_where_the_dense_one_is_missing(monkeypatch, capability, share):
    monkeypatch.setitem(CARD, "device__attribute_compute_capability_major", ("", capability))
    dense = "sm__ops_path_tensor_op_hgmma_src_bf16_dst_fp32_sparsity_off.sum.peak_sustained"
    assert profile(100, 0, 3 * 10**11, without=dense).counters[0].roofline.share_of_roof == pytest.approx(share)


@pytest.mark.parametrize(("capability", "share"), [("7.0", 0.375), ("9.0", 0.75)])
def test_the_details_page_gives_the_capability_in_a_column(capability, share):
    cells = {name: cell for name, cell in CARD.items() if "sparsity_off" not in name}
    cells |= {"dram__bytes.sum": ("Mbyte", 100), "sm__ops_path_tensor_src_bf16_dst_fp32.sum": ("", 3 * 10**11)}
    rows = [["ID", "Process ID", "Kernel Name", "CC", "Metric Name", "Metric Unit", "Metric Value"]]
    rows += [[0, 1, "k", capability, name, *cell] for name, cell in cells.items()]
    found = read_ncu("".join(",".join(f'"{cell}"' for cell in row) + "\n" for row in rows), ())
    assert found.counters[0].roofline.share_of_roof == pytest.approx(share)


def test_no_roof_without_arithmetic_or_a_counter():
    assert profile(800, 0, 0).counters[0].roofline is None
    assert profile(800, 10**8, 0, without="dram__bytes.sum.peak_sustained").counters[0].roofline is None


def test_a_named_metric_is_read_and_a_missing_one_is_said():
    found = profile(800, 0, 0, metrics=["dram__bytes.sum", "lts__t_bytes"])
    assert found.counters[0].metrics["dram__bytes.sum"] == 800
    assert found.notes == ["ncu gave no number for the metric 'lts__t_bytes'."]


def test_only_counters_that_the_gpu_offers_are_asked_for():
    offered = [
        "dram__bytes",
        "sm__cycles_elapsed",
        "dram__cycles_elapsed",
        "sm__ops_path_tensor_src_fp8",
        "l1tex__t_bytes",
    ]
    assert {name.partition(".")[0] for name in metrics_among(offered)} == set(offered[:-1])
    assert metrics_among(offered[1:]) == []
