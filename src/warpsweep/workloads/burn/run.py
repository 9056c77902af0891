"""Repeats one product, and follows its rate and its errors through time."""

import time
from dataclasses import dataclass

import torch

from warpsweep import sdk
from warpsweep.sdk import format_number, format_time, parse_time
from warpsweep.workloads._fleet.device import Device
from warpsweep.workloads._fleet.product import Product
from warpsweep.workloads.burn import Params

_BUCKETS = 10
# The GPU rests only when the host collects a batch's times.
_BATCH_S, _LARGEST_BATCH = 0.05, 100


@dataclass
class _Bucket:
    products: int = 0
    wrong: int = 0
    # In the products alone, without the comparisons between them.
    busy_s: float = 0.0
    ended_s: float = 0.0


class _Load:
    def __init__(self, device: Device, product: Product) -> None:
        self._device, self._product = device, product
        # The libraries give the same bits each time. Whole words are the quickest to compare.
        self._latest = product.result.view(torch.int64)
        self._first = self._latest.clone()
        self._batch = 1

    def add_batch_to(self, bucket: _Bucket) -> None:
        device, marks, differences = self._device, [], []
        for _ in range(self._batch):
            start = device.mark()
            self._product.compute()
            marks.append((start, device.mark()))
            differences.append((self._latest != self._first).any())
        busy_s = sum(device.seconds_between(*pair) for pair in marks)
        bucket.products += self._batch
        bucket.wrong += int(torch.stack(differences).sum())
        bucket.busy_s += busy_s
        self._batch = min(_LARGEST_BATCH, max(1, int(_BATCH_S * self._batch / busy_s)))


def run(params: Params, device: Device) -> None:
    duration_s = parse_time(params.duration)
    product = Product(device, params.precision, params.size, spare_results=2)
    product.compute()
    product.check()
    load = _Load(device, product)

    def tflops(*some: _Bucket) -> float:
        return (
            product.operations * sum(bucket.products for bucket in some) / sum(bucket.busy_s for bucket in some) / 1e12
        )

    buckets: list[_Bucket] = []
    began = sdk.start_together()
    for end_s in (duration_s * (part + 1) / _BUCKETS for part in range(_BUCKETS)):
        # One slow product may span several buckets.
        if buckets and buckets[-1].ended_s >= end_s:
            continue
        buckets.append(bucket := _Bucket())
        while bucket.ended_s < end_s:
            load.add_batch_to(bucket)
            bucket.ended_s = time.monotonic() - began
        rate = f"{format_number(tflops(bucket))} TFLOP/s"
        print(f"Until {format_time(bucket.ended_s)}: {rate}, {bucket.wrong} of {bucket.products} wrong.", flush=True)

    if errors := sum(bucket.wrong for bucket in buckets):
        since_s = next(bucket.ended_s for bucket in buckets if bucket.wrong)
        raise sdk.WrongAnswerError(
            f"{errors:,} of {sum(bucket.products for bucket in buckets):,} products differ from the first. "
            f"The errors began within {format_time(since_s)}."
        )
    rates = list(map(tflops, buckets))
    sdk.report_metric("tflops", tflops(*buckets), "TFLOP/s", "higher")
    for name, value in (("first", rates[0]), ("last", rates[-1]), ("lowest", min(rates))):
        sdk.report_metric(f"{name}_tflops", value, "TFLOP/s", "higher")
    sdk.report_metric("errors", errors, "", "lower")
