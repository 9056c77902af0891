"""The config's `tune` and `agree`."""

from typing import Annotated, Self

from pydantic import BeforeValidator, Field, PlainValidator, TypeAdapter, model_validator

from warpsweep import units
from warpsweep.config.fields import Closed, Count, Number, Seconds, Texts

DEFAULT_BUDGET = 50
MAX_BUDGET = 10_000
_Points = Annotated[Count, Field(ge=1, le=MAX_BUDGET)]


def _budget(node: object) -> int | float:
    """Points as an int, and seconds as a float."""
    is_count = not isinstance(node, str) or units.parse_number(node) is not None
    budget: int | float = TypeAdapter(_Points if is_count else Seconds).validate_python(node)
    return budget


def _agreement(node: object) -> object:
    return (
        units.parse_share(node)
        if isinstance(node, str) and node.endswith("%")
        else TypeAdapter(Number).validate_python(node)
    )


# The share by which two values may differ.
Agreement = Annotated[float, Field(ge=0, lt=1), BeforeValidator(_agreement, float | str)]


class Tune(Closed):
    """Searches the sweep's points for the best one, or for the largest value that runs."""

    over: Texts = []
    budget: Annotated[int | float, PlainValidator(_budget, int | str)] = DEFAULT_BUDGET
    confirm: Annotated[Count, Field(ge=1, le=100)] = 5
    seed: Annotated[Count, Field(ge=0)] = 0
    largest: Annotated[str, Field(min_length=1)] | None = None

    @model_validator(mode="before")
    @classmethod
    def _not_bare(cls, node: object) -> object:
        if isinstance(node, str):
            raise ValueError("write {budget: 50}, {over: [AXIS]} or {largest: AXIS}.")
        return node

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if self.largest and (others := self.given().keys() - {"largest"}):
            raise ValueError(f"'largest' bisects one axis, and takes no '{min(others)}'.")
        return self

    @property
    def budget_points(self) -> int | None:
        return self.budget if isinstance(self.budget, int) and not self.largest else None

    @property
    def budget_s(self) -> float | None:
        return self.budget if isinstance(self.budget, float) else None
