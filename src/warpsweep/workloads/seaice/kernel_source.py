"""The kernels' text, with the constants that they share with NumPy."""

from pathlib import Path

from warpsweep.workloads.seaice import physics

# Threads in x and y.
BLOCK = (32, 16)
# A fused multiply-add rounds once where NumPy rounds twice.
OPTIONS = ("--std=c++17", "--fmad=false")


def kernel_source() -> str:
    lines = [f"constexpr int BLOCK_X = {BLOCK[0]}, BLOCK_Y = {BLOCK[1]};"]
    lines += [f"constexpr double {name} = {value!r};" for name, value in vars(physics).items() if type(value) is float]
    lines += [f"enum {{ {', '.join(kind._fields).upper()} }};" for kind in (physics.State, physics.Forcing)]
    return "\n".join([*lines, Path(__file__).with_name("kernels.cu").read_text()])
