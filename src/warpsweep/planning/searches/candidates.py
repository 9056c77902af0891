"""All that a grid lists, as a table of small numbers. A candidate becomes a point only when it is tried."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from warpsweep.config import axes
from warpsweep.planning.points.cases import Case
from warpsweep.planning.points.constraints import Constraint
from warpsweep.planning.points.grid import Block, Grid, Matcher, Params, with_fixed
from warpsweep.units import Value, as_text

Mask = NDArray[np.bool_]
Numbers = NDArray[np.intp]
# Stands for the value of an axis that a candidate lacks.
ABSENT = "\0"
_LARGE_AND_ODD = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class _Product:
    """A block, as an array with a dimension for each of its factors."""

    block: Block

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(len(next(iter(factor.values()))) for factor in self.block.factors)

    @property
    def constants(self) -> Params:
        case = self.block.case
        return axes.COMMON_DEFAULTS | case.defaults | with_fixed(case, {}, self.block.fixed)

    def dimension_of(self, axis: str) -> int | None:
        return next((number for number, factor in enumerate(self.block.factors) if axis in factor), None)

    def values_of(self, axis: str) -> Sequence[Value]:
        dimension = self.dimension_of(axis)
        return [self.constants.get(axis, ABSENT)] if dimension is None else self.block.factors[dimension][axis]

    def spread(self, axis: str, each: Sequence[int]) -> NDArray[np.int32]:
        """`each` has something for each of the axis's values. Returns it for every combination."""
        dimension = self.dimension_of(axis)
        along = [-1 if number == dimension else 1 for number in range(len(self.shape))]
        return np.broadcast_to(np.array(each, np.int32).reshape(along), self.shape)

    def params(self, place: int) -> Params:
        picks = zip(self.block.factors, np.unravel_index(place, self.shape) if self.shape else (), strict=True)
        varied = {axis: values[pick] for factor, pick in picks for axis, values in factor.items()}
        return with_fixed(self.block.case, varied, self.block.fixed)

    def matching(self, matcher: Matcher) -> Mask:
        """It also calls the matcher on one match, since a matcher that never matched is reported as a mistake."""
        found = np.ones(self.shape, bool)
        for axis, texts in matcher.wanted(self.block.case).items():
            found &= self.spread(axis, [as_text(value) in texts for value in self.values_of(axis)]).astype(bool)
        matcher.matches(self.block.case, self.params(int(found.argmax())))
        return found

    def meeting(self, constraint: Constraint, kept: Mask) -> Mask:
        """It is worked out once for each combination of its own axes that `kept` still has."""
        used = sorted({self.dimension_of(name) for name in constraint.expression.names} - {None})  # type: ignore[type-var]
        others = tuple(number for number in range(len(self.shape)) if number not in used)
        holds = np.array(kept.any(axis=others, keepdims=True))
        values, places = self.constants, np.flatnonzero(holds)
        picks = np.unravel_index(places, holds.shape) if holds.shape else ()
        columns = {
            name: list(map(self.values_of(name).__getitem__, picks[dimension].tolist()))
            for name in constraint.expression.names
            if (dimension := self.dimension_of(name)) is not None
        }
        answers = []
        for row in zip(*columns.values(), strict=True) if columns else [()] * len(places):
            values.update(zip(columns, row, strict=True))
            answers.append(constraint.holds(values))
        holds.flat[places] = answers
        return kept & holds


class Candidates:
    """`table` has a row for each candidate and a column for each of `axes`. A cell is a position in `values`."""

    def __init__(self, grid: Grid, listed_axes: Sequence[str]) -> None:
        self.axes = list(listed_axes)
        listed = [_Product(block) for block in grid.blocks()]
        kept = [np.ones(product.shape, bool) for product in listed]
        for constraint in grid.constraints:
            kept = [product.meeting(constraint, mask) for product, mask in zip(listed, kept, strict=True)]
        if grid.constraints and not any(mask.any() for mask in kept):
            raise grid.nothing_left("constraints")
        for rule in grid.excludes:
            kept = [mask & ~product.matching(rule) for product, mask in zip(listed, kept, strict=True)]
            rule.require_match()
        included = [_Product(Block(case, params, [])) for case, params in grid.included()]
        self._products = [*listed, *included]
        places = [*map(np.flatnonzero, kept), *(np.zeros(1, np.intp) for _ in included)]
        if not sum(map(len, places)):
            raise grid.nothing_left("exclude")
        self._starts = np.cumsum([0, *(math.prod(product.shape) for product in self._products)])
        # Of each candidate, among all combinations of all products.
        self._places = np.concatenate([own + start for own, start in zip(places, self._starts, strict=False)])
        self.values: dict[str, list[Value]] = {}
        self.table = np.empty((len(self._places), len(self.axes)), np.int32, order="F")
        for column, axis in enumerate(self.axes):
            self.table[:, column] = self._positions(axis)
        firsts = np.sort(np.unique(keys_of(self.table), return_index=True)[1])
        self.table, self._places = self.table[firsts], self._places[firsts]

    def _positions(self, axis: str) -> NDArray[np.int32]:
        by_text = {as_text(value): value for product in self._products for value in product.values_of(axis)}
        self.values[axis], positions = list(by_text.values()), positions_of(list(by_text))
        of_products = (
            product.spread(axis, [positions[as_text(value)] for value in product.values_of(axis)]).ravel()
            for product in self._products
        )
        return np.asarray(np.concatenate(list(of_products))[self._places])

    def columns(self, names: Sequence[str]) -> NDArray[np.int32]:
        return self.table[:, [self.axes.index(name) for name in names]]

    def matching(self, matcher: Matcher) -> Mask:
        found = np.concatenate([product.matching(matcher).ravel() for product in self._products])
        matcher.require_match()
        return np.asarray(found[self._places])

    def params(self, row: int) -> tuple[Case, Params]:
        number = int(np.searchsorted(self._starts, place := self._places[row], side="right")) - 1
        product = self._products[number]
        return product.block.case, product.params(int(place - self._starts[number]))


def positions_of(values: Sequence[Value]) -> Mapping[str, int]:
    return {as_text(value): position for position, value in enumerate(values)}


def keys_of(table: NDArray[np.int32]) -> NDArray[np.uint64]:
    """A hash of each row. Sorting these is many times as fast as sorting rows."""
    keys = np.zeros(len(table), np.uint64)
    for column in table.T:
        keys = (keys + column.astype(np.uint64) + np.uint64(1)) * _LARGE_AND_ODD
        keys ^= keys >> np.uint64(32)
    return keys
