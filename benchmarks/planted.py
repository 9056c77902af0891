"""PyTorch programs without NVTX, each with one planted cause of slowness. `causes.py` traces them.

    python benchmarks/planted.py NAME [--lock FILE] [--torch-trace FILE]

Each prints a line of JSON: its own median `step_s`, and `cause_s`, its own measure of the cause in one step.
"""

import argparse
import fcntl
import json
import os
import statistics
import time
from collections.abc import Callable
from functools import partial

import torch

DEVICE = "cuda"
STEPS, WARM_STEPS = 16, 3
WARM = slice(WARM_STEPS, None)
STALL_S = 0.03


def timed_steps(step: Callable[[], float | None], steps: int = STEPS, counted: slice = WARM) -> tuple[float, float]:
    """The medians of the steps' times and of what they return. Each step ends by waiting for the GPU."""
    times, causes = [], []
    for _ in range(steps):
        started = time.perf_counter()
        causes.append(step() or 0.0)
        times.append(time.perf_counter() - started)
    return statistics.median(times[counted]), statistics.median(causes[counted])


def as_graph_s(launch: Callable[[], object]) -> float:
    """How long the same kernels take when the host has no part in them."""
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        launch()
    return min(gpu_timer(graph.replay)() for _ in range(3))


def gpu_timer(launch: Callable[[], object]) -> Callable[[], float]:
    """Launches now. The result waits, and gives the GPU's time."""
    start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    start.record()
    launch()
    end.record()

    def seconds() -> float:
        end.synchronize()
        return start.elapsed_time(end) / 1e3

    return seconds


class SlowBatches(torch.utils.data.Dataset):
    def __len__(self) -> int:
        return STEPS

    def __getitem__(self, index: int) -> torch.Tensor:
        time.sleep(STALL_S)
        return torch.randint(50_000, (8, 1024))


def loader(torch_trace: str | None = None) -> tuple[float, float]:
    """GPT-2 small with random weights, which waits for each batch."""
    from transformers import GPT2Config, GPT2LMHeadModel

    with torch.device(DEVICE):
        model = GPT2LMHeadModel(GPT2Config()).train()
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-4, fused=True)
    batches = iter(torch.utils.data.DataLoader(SlowBatches(), batch_size=None))

    def step() -> float:
        started = time.perf_counter()
        batch = next(batches)
        waited = time.perf_counter() - started
        tokens = batch.to(DEVICE)
        with torch.autocast(DEVICE, torch.bfloat16):
            loss = model(input_ids=tokens, labels=tokens, use_cache=False).loss
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        loss.item()
        return waited

    if torch_trace is None:
        return timed_steps(step, 12)
    timed_steps(step, WARM_STEPS + 1)
    with torch.profiler.profile() as profiler:
        # These are all warm, and a trace does not show where the last one ends.
        result = timed_steps(step, 8, slice(-1))
    profiler.export_chrome_trace(torch_trace)
    return result


def tiny() -> tuple[float, float]:
    values = torch.ones(256, device=DEVICE)

    def launch() -> torch.Tensor:
        for _ in range(1000):
            values.add_(1.0)
            values.mul_(0.5)
        return values.sum()

    step_s, _ = timed_steps(lambda: launch().item())
    return step_s, step_s - as_graph_s(launch)


def synchronising() -> tuple[float, float]:
    values = torch.ones(2**23, device=DEVICE)

    def launch(after_each: Callable[[], None]) -> torch.Tensor:
        for _ in range(300):
            values.mul_(1.0001)
            after_each()
        return values.sum()

    step_s, _ = timed_steps(lambda: launch(torch.cuda.synchronize).item())
    return step_s, step_s - as_graph_s(partial(launch, lambda: None))


def pageable() -> tuple[float, float]:
    on_host = torch.rand(4096, 8192)
    on_gpu = torch.empty_like(on_host, device=DEVICE)

    def step() -> float:
        started = time.perf_counter()
        on_gpu.copy_(on_host)
        copied = time.perf_counter() - started
        (on_gpu @ on_gpu.T).relu().sum().item()
        return copied

    # Such copies vary by a third from step to step, so a median needs many.
    return timed_steps(step, 80)


def busy() -> tuple[float, float]:
    matrix = torch.randn(8192, 8192, device=DEVICE, dtype=torch.bfloat16)

    def launch() -> None:
        for _ in range(12):
            product = torch.softmax(matrix @ matrix, dim=1)
        product.sum()

    return timed_steps(lambda: gpu_timer(launch)())


def pair(share: float) -> tuple[float, float]:
    """The sine's kernel takes time in proportion to `share`."""
    matrix = torch.randn(4096, 4096, device=DEVICE, dtype=torch.bfloat16)
    # Above 2 GiB, torch would split the work into two kernels.
    angles = torch.rand(int(2**28 * share), device=DEVICE)
    sines = torch.empty_like(angles)

    def step() -> float:
        for _ in range(6):
            product = torch.softmax(matrix @ matrix, dim=1)
        sine_s = gpu_timer(lambda: torch.sin(angles, out=sines))
        product.sum().item()
        return sine_s()

    return timed_steps(step, 30)


def roofs() -> None:
    """Known work for ncu: products of 2 x 4096^3 operations in four precisions, and a sum of two vectors."""
    types = (torch.bfloat16, torch.float16, torch.float32, torch.float64)
    matrices = [torch.randn(4096, 4096, device=DEVICE, dtype=dtype) for dtype in types]
    vector = torch.rand(2**26, device=DEVICE)
    torch.cuda.profiler.start()
    for matrix in matrices:
        matrix @ matrix
    vector + vector.flip(0)
    torch.cuda.synchronize()
    torch.cuda.profiler.stop()


PROGRAMS = {program.__name__: program for program in (loader, tiny, synchronising, pageable, busy, roofs)}
PROGRAMS |= {"before": partial(pair, 1.0), "after": partial(pair, 1.2)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=PROGRAMS)
    parser.add_argument("--lock", help="held from the end of the imports to the exit, so that programs take turns")
    parser.add_argument("--torch-trace", help="for `loader`: where torch.profiler writes")
    options = parser.parse_args()
    if options.name == "loader":
        from transformers import GPT2LMHeadModel  # noqa: F401 - the slow import comes before the lock
    if options.lock:
        fcntl.flock(os.open(options.lock, os.O_CREAT | os.O_RDWR), fcntl.LOCK_EX)
    if result := loader(options.torch_trace) if options.torch_trace else PROGRAMS[options.name]():
        print(json.dumps(dict(zip(("step_s", "cause_s"), result, strict=True))), flush=True)
