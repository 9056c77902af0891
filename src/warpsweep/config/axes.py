"""The axes that every sweep has, and how a typed value becomes the value that a program gets."""

import re
from collections.abc import Callable, Mapping
from dataclasses import fields
from functools import cache
from typing import Annotated, Any, Literal, get_args, get_origin

from pydantic import Field, TypeAdapter, ValidationError

from warpsweep import templates, units
from warpsweep.config.document import Scalar
from warpsweep.errors import suggest
from warpsweep.execution.slurm.hosts import hosts_in
from warpsweep.hardware.inventory import mig_profile_in
from warpsweep.model.study import SIZE_AXES
from warpsweep.model.tables import RESERVED_NAMES
from warpsweep.templates import ENV_PREFIX
from warpsweep.units import Value

NONE = "none"
OFF = "off"
CASE = "case"
MAX_CLIENTS = 256
MAX_RANKS = 16_384
ALL = "all"
SHELL_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_LONGEST_AMOUNT = 60
_SHORTEST_HASH = 7
_LARGEST_USUAL_EXPONENT = 18
_NAME = re.compile(r"[^\W\d][\w-]{0,63}")


def free_value(typed: Scalar) -> Value:
    """Spellings of one number become one value. All else, `1.10` and `010` too, stays as typed."""
    # Bare digits, of which a range may give many thousands, have no other spelling to look for.
    if not typed.quoted and not typed.isdecimal():
        if re.fullmatch(r"-?[0-9][0-9.]*[kKMG]?(?:, ?-?[0-9][0-9.]*[kKMG]?)+", typed):
            raise ValueError(
                f"the comma in '{typed}' is ambiguous. Write a number as 1000, 1k or 0.5, "
                "several values as [1, 2], and text in quotes."
            )
        if re.fullmatch(r"[0-9]+\.\.[0-9]+", typed):
            raise ValueError(f"'{typed}' is no range. Write {{from: 1, to: 10, step: 1}}, or put text in quotes.")
        number = units.parse_number(typed)
        if number is not None and re.search("[_kKMGeE]", typed):
            if _looks_like_a_name(typed):
                raise ValueError(
                    f"'{typed}' would be read as the number {number:.6g}. Put it in quotes if it is text, "
                    "such as a hash or a version. Write a number as 1.5e6 or 1_500_000."
                )
            return units.from_text(units.plain(number))
    return units.from_text(str(typed))


def _looks_like_a_name(typed: str) -> bool:
    """A hash such as 1234e56 and a date such as 2024_01_15 parse as numbers, but nobody writes a number so."""
    if "_" in typed:
        return not re.match(r"-?[0-9]{1,3}(?:_[0-9]{2,3})*_[0-9]{3}(?![0-9_])", typed)
    match = re.fullmatch(r"([0-9]+)[eE]([0-9]+)", typed)
    if not match:
        return False
    mantissa, exponent = match[1], int(match[2])
    digits = len(mantissa.rstrip("0"))
    if len(typed) < _SHORTEST_HASH:
        return not digits or (digits > 2 and exponent > _LARGEST_USUAL_EXPONENT)
    # Counts of thousands, and engineering notation such as 1979e12.
    is_usual = match[2] == "3" or (digits <= 4 and match[2] in ("6", "9", "12", "15", "18"))
    return not is_usual and (digits > 2 or exponent > _LARGEST_USUAL_EXPONENT)


def refuse_overlong(amount: str) -> str:
    """A size or a time with hundreds of digits would overflow a float, and would flood the error message."""
    if len(amount) > _LONGEST_AMOUNT:
        raise ValueError(f"'{amount[:_LONGEST_AMOUNT]}...' is too long for a size or a time.")
    return amount


def _size(typed: Scalar) -> int:
    return units.parse_size(refuse_overlong(typed))


def _whole(smallest: int) -> Callable[[Scalar], Value]:
    def read(typed: Scalar) -> Value:
        value = free_value(typed)
        if not isinstance(value, int) or value < smallest:
            raise ValueError(f"'{typed}' is not a whole number of {smallest} or more.")
        return value

    return read


def _mig(typed: Scalar) -> Value:
    if typed.lower() not in (NONE, mig_profile_in(typed)):
        raise ValueError(f"'{typed}' is not a MIG profile. Write one such as 1g.10gb, or none.")
    return typed.lower()


def _cache(typed: Scalar) -> Value:
    if typed.lower() not in (NONE, "cold", "warm"):
        raise ValueError(f"'{typed}' is not a cache state. Write cold, warm or none.")
    return typed.lower()


def _memory(typed: Scalar) -> Value:
    size = _size(typed)
    if size < 2**20:
        raise ValueError(f"'{typed}' is less than 1MiB.")
    return size


def _gpu_memory(typed: Scalar) -> Value:
    return NONE if typed.lower() == NONE else _memory(typed)


def _up_to(limit: int) -> Callable[[Scalar], Value]:
    def read(typed: Scalar) -> Value:
        if (count := int(_whole(1)(typed))) > limit:
            raise ValueError(f"'{typed}' is above the limit of {limit:,}.")
        return count

    return read


def _node(typed: Scalar) -> Value:
    if typed.lower() == ALL:
        return ALL
    hosts_in(typed)
    return str(typed)


def _mps(typed: Scalar) -> Value:
    if typed.lower() in ("on", "true", "yes"):
        return "on"
    if typed.lower() in (OFF, "false", "no", NONE):
        return OFF
    percent = units.parse_percent(typed)
    if percent is None or not 1 <= percent <= 100:
        raise ValueError(f"'{typed}' is not an MPS setting. Write off, on, or a share from 1% to 100%.")
    return f"{percent:g}%"


COMMON_AXES: dict[str, Callable[[Scalar], Value]] = {
    "gpus": _whole(0),
    "gpu_type": str.lower,
    "mig": _mig,
    "cpus": _whole(1),
    "memory": _memory,
    "cache": _cache,
    "mps": _mps,
    "clients": _up_to(MAX_CLIENTS),
    "ranks": _up_to(MAX_RANKS),
    "nodes": _up_to(MAX_RANKS),
    "node": _node,
    "gpu_index": lambda typed: ALL if typed.lower() == ALL else _whole(0)(typed),
    "gpu_memory": _gpu_memory,
    CASE: str,
}
COMMON_DEFAULTS: dict[str, Value] = {
    "mig": NONE,
    "cache": NONE,
    "mps": OFF,
    "clients": 1,
    "gpu_memory": NONE,
    "nodes": 1,
}


def implies_a_gpu(params: Mapping[str, Value]) -> bool:
    """A point that names a kind of device, or a share of one, has one whether or not it says so."""
    return (
        params.get("mig", NONE) != NONE
        or params.get("mps", OFF) != OFF
        or bool({"gpu_type", "gpu_index"} & params.keys())
    )


def is_common(axis: str) -> bool:
    return axis in COMMON_AXES or axis.startswith(ENV_PREFIX)


def is_own(axis: str) -> bool:
    """Whether it means something to the user's program alone."""
    return axis not in COMMON_AXES


def check_name(axis: str, own: type | None) -> None:
    """`own` holds a workload's parameters; a command may have any."""
    if axis.startswith(ENV_PREFIX):
        if not SHELL_NAME.fullmatch(axis.removeprefix(ENV_PREFIX)) or axis.startswith(f"{ENV_PREFIX}WARPSWEEP_"):
            raise ValueError(f"'{axis.removeprefix(ENV_PREFIX)}' cannot be set as an environment variable.")
    elif axis in COMMON_AXES:
        return
    elif own is not None and axis not in names_of(own):
        raise ValueError(f"the workload has no parameter '{axis}'. {suggest(axis, [*names_of(own), *COMMON_AXES])}")
    elif axis.lower() in COMMON_AXES:
        raise ValueError(f"write '{axis.lower()}' in lower case.")
    elif axis in RESERVED_NAMES or axis in templates.PLACEHOLDERS:
        hint = " To ask for GPUs, use 'gpus' or 'gpu_type'." if axis == "gpu" else ""
        raise ValueError(f"'{axis}' is reserved by the tables or the placeholders. Give the axis another name.{hint}")
    elif not _NAME.fullmatch(axis):
        raise ValueError(f"'{axis}' cannot name an axis. Use letters, digits, _ and -, and start with a letter.")


@cache
def names_of(own: type) -> tuple[str, ...]:
    return tuple(field.name for field in fields(own))


def is_size(axis: str, own: type | None) -> bool:
    return axis in SIZE_AXES or any(
        field.name == axis and "is_size" in field.metadata for field in (fields(own) if own else ())
    )


@cache
def _reader(own: type, axis: str) -> Callable[[Scalar], Value]:
    (field,) = (field for field in fields(own) if field.name == axis)
    annotated: Any = Annotated[field.type, Field(**field.metadata.get("limits", {}))]
    adapter, check = TypeAdapter(annotated), field.metadata.get("check")
    choices = {choice.lower(): choice for choice in (get_args(field.type) if get_origin(field.type) is Literal else ())}
    parse = _size if "is_size" in field.metadata else str if field.type is str else free_value

    def read(typed: Scalar) -> Value:
        given = choices.get(typed.lower()) or parse(typed)
        try:
            value: Value = adapter.validate_python(given)
            if check:
                check(value)
        except ValueError as error:
            why = error.errors()[0]["msg"] if isinstance(error, ValidationError) else str(error)
            raise ValueError(f"'{typed}' is not allowed: {re.sub('^Input', 'it', why)}.") from None
        except OverflowError:
            raise ValueError(f"'{typed}' is too large.") from None
        return value

    return read


def read_value(axis: str, typed: Scalar | None, own: type | None) -> Value:
    if typed is None:
        if axis in COMMON_DEFAULTS:
            return COMMON_DEFAULTS[axis]
        raise ValueError('a value is missing. Write "" for empty text.')
    if axis in COMMON_AXES:
        return COMMON_AXES[axis](typed)
    return _reader(own, axis)(typed) if own and axis in names_of(own) else free_value(typed)
