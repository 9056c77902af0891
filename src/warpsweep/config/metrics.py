"""The config's `metrics` and `rows`."""

import re
from typing import Annotated, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from warpsweep import expressions
from warpsweep.config.fields import Closed, Count, Label, Pattern, Texts, lowered
from warpsweep.config.tuning import Agreement
from warpsweep.errors import suggest
from warpsweep.metrics.series import check_take
from warpsweep.metrics.tables.documents import check_key
from warpsweep.metrics.tables.matches import COLUMN
from warpsweep.model.measurement import Better, Reduction, is_reserved_metric
from warpsweep.plugins import READERS

ReaderName = Annotated[str, AfterValidator(lambda name: READERS.get(name.lower()).name)]
_Text = Annotated[str, Field(min_length=1)]


def _with_one_group(pattern: str) -> str:
    if (groups := re.compile(pattern).groups) > 1:
        raise ValueError(f"'{pattern}' has {groups} groups. Keep one, around the number; write others as (?:...).")
    return pattern


def metric_name(name: str) -> str:
    if is_reserved_metric(name):
        raise ValueError(f"warpsweep measures '{name}' itself. Choose another name.")
    return name


def _formula(text: str) -> str:
    try:
        return str(expressions.parse(text).text)
    except ValueError as error:
        raise ValueError(f"{error}.") from None


def _by_name(node: object) -> object:
    """`axes: [size]` stands for `{size: size}`."""
    names = [node] if isinstance(node, str) else node
    is_list = isinstance(names, list) and all(isinstance(name, str) for name in names)
    return {name: name for name in names} if is_list and isinstance(names, list) else node


class MetricSpec(Closed):
    pattern: Annotated[Pattern, AfterValidator(_with_one_group)] | None = None
    file: _Text | None = None
    key: _Text | None = None
    formula: Annotated[str, AfterValidator(_formula)] | None = None
    skip: Annotated[Count, Field(ge=0)] = 0
    take: Annotated[str, BeforeValidator(lowered), AfterValidator(check_take)] | None = None
    reader: ReaderName | None = None
    reduce: Annotated[Reduction, BeforeValidator(lowered)] | None = None
    unit: str = ""
    better: Annotated[Better, BeforeValidator(lowered)] | None = None
    agree: Agreement | None = None
    label: Label | None = None

    @property
    def is_only_a_label(self) -> bool:
        return self.given().keys() == {"label"}

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if self.formula and (others := self.given().keys() & {"pattern", "file", "key", "skip", "take"}):
            raise ValueError(f"a formula takes no '{min(others)}'. Give that to a metric that the formula uses.")
        if self.pattern and self.key:
            raise ValueError("give either 'pattern' or 'key'.")
        return self


class Rows(Closed):
    """A table in the output or in a file: a pattern's matches, printed columns, JSON or CSV."""

    file: _Text | None = None
    pattern: Pattern | None = None
    header: Pattern | None = None
    each: Texts = []
    axes: Annotated[dict[str, _Text], BeforeValidator(_by_name, dict[str, str] | list[str] | str), Field(min_length=1)]

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if sum(map(bool, (self.pattern, self.header, self.each))) > 1:
            raise ValueError("give at most one of 'pattern', 'header' and 'each'.")
        for key in self.each:
            check_key(key)
        if self.pattern:
            groups = list(re.compile(self.pattern).groupindex)
            if unknown := [group for group in self.axes.values() if group not in (*groups, COLUMN)]:
                raise ValueError(f"the pattern has no group (?P<{unknown[0]}>...). {suggest(unknown[0], groups)}")
            if not list(map(metric_name, set(groups) - set(self.axes.values()))):
                raise ValueError("the pattern needs a named group for a metric, such as (?P<time_us>\\S+).")
        return self
