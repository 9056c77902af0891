"""A workload: how fast zlib compresses."""

import random
import time
import zlib
from dataclasses import dataclass

from warpsweep import sdk


@dataclass(frozen=True)
class Params:
    level: int = sdk.param(6, ge=1, le=9)
    size: int = sdk.size_param(2**20, ge=1, le=2**30)


WORKLOAD = sdk.Workload(
    version=1,
    params=Params,
    main_metric=lambda points: "mb_per_s",
    why_skipped=lambda point: "zlib runs on the CPU. Set gpus: 0." if point["gpus"] else None,
    has_check_run=False,
)


def run(params: Params, devices: sdk.Devices) -> None:
    if sdk.run_kind() == "prepare":
        return
    data = bytes(random.Random(0).choices(b"ACGT", k=params.size))
    started = time.perf_counter()
    packed = zlib.compress(data, params.level)
    seconds = time.perf_counter() - started
    if zlib.decompress(packed) != data:
        raise sdk.WrongAnswerError("The data did not survive compression.")
    sdk.report_metric("mb_per_s", params.size / seconds / 1e6, "MB/s", "higher")
    sdk.report_metric("ratio", params.size / len(packed), "", "higher")


if __name__ == "__main__":
    sdk.main("deflate", Params, run)
