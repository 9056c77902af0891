"""Times one setting of a plain Triton matmul in half precision, and prints a checksum of its product."""

import argparse

import torch
import triton
import triton.language as tl

# Blocks are visited in bands of so many rows, so that neighbours share their inputs in the L2 cache.
BAND = 8


@triton.jit
def matmul_kernel(a, b, c, n: tl.constexpr, bm: tl.constexpr, bn: tl.constexpr, bk: tl.constexpr, band: tl.constexpr):
    block = tl.program_id(0)
    in_band = block % (band * (n // bn))
    rows = (block // (band * (n // bn)) * band + in_band % band) * bm + tl.arange(0, bm)
    columns = in_band // band * bn + tl.arange(0, bn)
    inner = tl.arange(0, bk)
    left = a + rows[:, None] * n + inner[None, :]
    right = b + inner[:, None] * n + columns[None, :]
    total = tl.zeros((bm, bn), dtype=tl.float32)
    for _ in range(n // bk):
        total = tl.dot(tl.load(left), tl.load(right), total)
        left += bk
        right += bk * n
    tl.store(c + rows[:, None] * n + columns[None, :], total.to(tl.float16))


def measure(n: int, bm: int, bn: int, bk: int, warps: int, stages: int) -> tuple[float, float]:
    """The median milliseconds, and the checksum."""
    if n % (BAND * bm) or n % bn or n % bk:
        raise SystemExit(f"The size must be a multiple of {BAND} * bm, of bn and of bk.")
    torch.manual_seed(0)
    a, b = (torch.randn(n, n, device="cuda", dtype=torch.float16) for _ in range(2))
    c = torch.zeros_like(a)

    def multiply() -> None:
        matmul_kernel[(n // bm * (n // bn),)](a, b, c, n, bm, bn, bk, BAND, num_warps=warps, num_stages=stages)

    milliseconds = triton.testing.do_bench(multiply, return_mode="median")
    return milliseconds, c.abs().sum(dtype=torch.float32).item()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("n", "bm", "bn", "bk", "warps", "stages"):
        parser.add_argument(name, type=int)
    print("ms={:.6f} sum={:.7g}".format(*measure(**vars(parser.parse_args()))))
