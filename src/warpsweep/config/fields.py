"""What the config's models are made of: readers of typed values, and a model that refuses unknown keys."""

import re
import shlex
from collections.abc import Callable
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    PlainValidator,
    WithJsonSchema,
    model_validator,
)

from warpsweep import templates, units
from warpsweep.config import axes
from warpsweep.config.document import Scalar
from warpsweep.errors import ConfigError, suggest
from warpsweep.plugins import WORKLOADS

_SCALAR_SCHEMA = {"type": ["string", "number", "boolean", "null"]}


def one_value(node: object) -> Scalar | None:
    if node is not None and not isinstance(node, Scalar):
        raise ValueError("one value is needed here. Several values go under 'grid', as a list.")
    return node


def _count(node: object) -> int:
    number = units.parse_number(node) if isinstance(node, str) else None
    if number is None or number != number.to_integral_value():
        raise ValueError(f"'{node}' is not a whole number." if isinstance(node, str) else "a whole number is needed.")
    return int(number)


def _number(node: object) -> float:
    number = units.parse_number(re.sub(r"^(-?)\.", r"\g<1>0.", node)) if isinstance(node, str) else None
    if number is None:
        raise ValueError(f"'{node}' is not a plain number." if isinstance(node, str) else "a number is needed.")
    return float(number)


def _seconds(node: object) -> float:
    seconds = units.parse_time(axes.refuse_overlong(str(node)))
    if not 0 < seconds <= 365 * 86400:
        raise ValueError("a time must be above zero, and a year at most.")
    return seconds


def listed(node: object) -> list[object]:
    return node if isinstance(node, list) else [] if node is None else [node]


def mapped(node: object) -> object:
    return {} if node is None else node


def lowered(node: object) -> object:
    return node.lower() if isinstance(node, str) else node


def text_means(key: str) -> Callable[[object], object]:
    return lambda node: {key: node} if isinstance(node, str) else node


def _splittable(command: str) -> str:
    for word in templates.split(command):
        templates.names(word)
    return command


def _compilable(pattern: str) -> str:
    try:
        re.compile(pattern)
    except (re.error, OverflowError) as error:
        raise ValueError(f"'{pattern}' is not a regular expression: {error}.") from None
    except (RecursionError, ValueError):
        raise ValueError(f"'{pattern}' is nested too deeply, or has a number that is too large.") from None
    return pattern


def _flags(node: object) -> object:
    lines = listed(node)
    if all(isinstance(line, str) for line in lines):
        return [word for line in lines for word in shlex.split(str(line))]
    return node


def _one_line(longest: int) -> AfterValidator:
    def joined(text: str) -> str:
        if not (line := " ".join(text.split())):
            raise ValueError("some text is needed here.")
        if len(line) > longest:
            raise ValueError(f"this has {len(line):,} characters, and the limit is {longest}.")
        return line

    return AfterValidator(joined)


Label = Annotated[str, _one_line(60)]
Heading = Annotated[str, _one_line(300)]
AxisValue = Annotated[Scalar | None, PlainValidator(one_value), WithJsonSchema(_SCALAR_SCHEMA)]
Values = Annotated[dict[str, AxisValue], BeforeValidator(mapped)]
Match = dict[str, Annotated[list[AxisValue], BeforeValidator(lambda node: listed(node) or [None], object)]]
Count = Annotated[int, BeforeValidator(_count, int | str)]
Number = Annotated[float, BeforeValidator(_number, float | str)]
Seconds = Annotated[float, BeforeValidator(_seconds, str)]
Share = Annotated[float, BeforeValidator(lambda node: units.parse_share(str(node)), str)]
Texts = Annotated[list[str], BeforeValidator(listed, str | list[str])]
Flags = Annotated[list[str], BeforeValidator(_flags, str | list[str])]
Pattern = Annotated[str, AfterValidator(_compilable)]
Command = Annotated[str, AfterValidator(_splittable)]


class Closed(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, node: Any) -> Any:
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for key in node if isinstance(node, dict) else ():
            if key not in known and isinstance(key, Scalar):
                raise ConfigError(key.line, _explain_unknown(key, known))
        return node

    def given(self) -> dict[str, Any]:
        """The keys that the config sets, for laying one level over another."""
        return {name: value for name in self.model_fields_set if (value := getattr(self, name)) is not None}


def _explain_unknown(key: str, known: list[str]) -> str:
    if "sweeps" in known and key in ("name", "benchmarks", "precisions"):
        return f"unknown key '{key}'. If this is a config of nvprobe, `warpsweep import nvprobe FILE` converts it."
    of_workloads = (axis for workload in WORKLOADS.usable() for axis in axes.names_of(workload.value.params))
    if "params" in known and key in ("env", *axes.COMMON_AXES.keys() - {axes.CASE}, *of_workloads):
        return f"'{key}' is an axis: put it under 'params' or 'grid'" + (", as env.NAME." if key == "env" else ".")
    return f"unknown key '{key}'. {suggest(key, known)}"
