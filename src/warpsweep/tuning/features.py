"""The ways in which two settings can differ. A setting is a row of positions in its axes' values."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from warpsweep.units import Value, numeric

Floats = NDArray[np.floating]
Positions = NDArray[np.integer]

# What a full difference of each kind takes from the logarithm of two settings' correlation, until results tell.
# The products of all pairs share their weight.
WEIGHTS = {"choice": 0.25, "value": 0.03, "rank": 0.2, "odd size": 0.05, "product": 1.0}
# Settings that are this share of the range apart are no longer near.
_RANK_REACH, _PRODUCT_REACH = 0.5, 0.25
# Places this far apart have nothing in common.
_UNRELATED = 4.0
# These bound the time of a fit, and the size of a product's table.
_MOST_FACTORS, _PRODUCT_LEVELS = 12, 64


class Axis:
    """It is ordered if it has three numbers or more, and nothing else. Any other is a choice, such as a switch."""

    def __init__(self, values: Sequence[Value]) -> None:
        numbers = np.array([value if type(value) is int and abs(value) < 1e18 else numeric(value) for value in values])
        numbers = numbers.astype(float)
        self.size = len(values)
        self.is_ordered = self.size > 2 and bool(np.isfinite(numbers).all())
        known = numbers if self.is_ordered else np.zeros(self.size)
        self.ranks = np.argsort(np.argsort(known, kind="stable"))
        # A whole number that is no power of two fits warps, cache lines and tiles badly.
        self.is_odd = (known > 2) & (known == np.floor(known)) & (np.frexp(known)[0] != 0.5)
        self.logs = np.log(known) if known.min() > 0 else None


@dataclass(frozen=True)
class Feature:
    kind: str
    weight: float
    # Each setting has a level, and each level a place on a line.
    levels: Positions
    places: Floats

    def differences(self, rows: Positions) -> Floats:
        """Of each level from each of these settings: 0 for the same place, and up to 1."""
        return np.asarray(-np.expm1(-((self.places[:, None] - self.places[self.levels[rows]]) ** 2)), np.float32)


def features_of(axes: Sequence[Axis], settings: Positions) -> list[Feature]:
    own = (feature for axis, column in zip(axes, settings.T, strict=True) for feature in _of_axis(axis, column))
    return [*own, *_of_products(axes, settings)]


def _of_axis(axis: Axis, column: Positions) -> Iterator[Feature]:
    is_used = np.bincount(column, minlength=axis.size) > 0
    levels = (is_used.cumsum() - 1)[column]
    places: dict[str, Floats] = {"value" if axis.is_ordered else "choice": axis.ranks * _UNRELATED}
    if axis.is_ordered:
        places["rank"] = axis.ranks / (axis.size - 1) / _RANK_REACH
    if axis.is_odd.any():
        places["odd size"] = axis.is_odd * _UNRELATED
    for kind, own in places.items():
        yield Feature(kind, WEIGHTS[kind], levels, own[is_used].astype(np.float32))


def _of_products(axes: Sequence[Axis], settings: Positions) -> Iterator[Feature]:
    """A GPU's limits are on products of sizes: a block's threads, a thread's registers, a tile's shared memory."""
    longest = sorted(zip(axes, settings.T, strict=True), key=lambda pair: -pair[0].size)
    factors = [axis.logs[column] for axis, column in longest if axis.logs is not None][:_MOST_FACTORS]
    pairs, places = list(combinations(factors, 2)), np.linspace(0, 1 / _PRODUCT_REACH, _PRODUCT_LEVELS)
    for first, second in pairs:
        logs = first + second
        levels = np.rint((logs - logs.min()) / (np.ptp(logs) or 1) * (_PRODUCT_LEVELS - 1)).astype(np.intp)
        yield Feature("product", WEIGHTS["product"] / len(pairs), levels, places)
