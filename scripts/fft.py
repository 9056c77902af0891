"""Times a 2-D FFT with CuPy, and hands the result to warpsweep as a JSON line."""

import argparse
import json
import os
from pathlib import Path

import cupy

TRANSFORMS = 50

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--size", type=int, default=1024)
parser.add_argument("--precision", choices=["single", "double"], default="single")
arguments = parser.parse_args()

dtype = {"single": cupy.complex64, "double": cupy.complex128}[arguments.precision]
image = cupy.random.default_rng(0).random((arguments.size, arguments.size)).astype(dtype)
cupy.fft.fft2(image)  # The first call makes the plan.

start, end = cupy.cuda.Event(), cupy.cuda.Event()
start.record()
for _ in range(TRANSFORMS):
    spectrum = cupy.fft.fft2(image)
end.record()
end.synchronize()

seconds = cupy.cuda.get_elapsed_time(start, end) / 1000 / TRANSFORMS
lines = [{"metric": "fft_s", "value": seconds, "unit": "s", "better": "lower"}]
if not cupy.allclose(cupy.fft.ifft2(spectrum), image, atol=1e-3):
    lines.append({"status": "invalid", "reason": "The inverse transform does not give the image back."})
with Path(os.environ.get("WARPSWEEP_METRICS", "/dev/stdout")).open("a") as metrics:
    metrics.writelines(json.dumps(line) + "\n" for line in lines)
