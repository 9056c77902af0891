"""Converts a formula's result to its unit, where the units of what it names leave no doubt."""

import ast
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache

from warpsweep import expressions
from warpsweep.metrics import units

ADVICE = "Correct the formula, its 'unit', or the units of the metrics that it names"
_UNIT_IN_NAME = re.compile(r"(?:\w+_)?(n?bytes)|\w+(?<!_per)_(ns|us|ms)")
_PREFIXED_BYTES = re.compile(r"(?:\w+_)?(?:[kmgt]i?|kilo|mega|giga|tera)_bytes")
# Such as the `mb` of `mb / ms`, which is in GB/s as it stands.
_PREFIX_IN_NAME = re.compile(r"(?i)(?:^|[_.])[kmgt]i?_?(?:b|bytes?|flops?)$")
# The smallest factor between two units: the bits of a byte.
_SMALLEST_CONVERSION = 8
_PLAIN = "x"
_RATIOS = {"": Fraction(1), _PLAIN: Fraction(1), "%": Fraction(1, 100)}
_BASE_UNITS = {"time": "s", "size": "B", "FLOP": "FLOP", "energy": "J", "voltage": "V"}


class _UnknownError(Exception):
    """The units do not determine the result's."""


@dataclass(frozen=True)
class _Dimension:
    """A multiple of a product of base units. A count has no base unit."""

    factor: Fraction = Fraction(1)
    powers: frozenset[tuple[str, Fraction]] = frozenset()

    def __mul__(self, other: "_Dimension") -> "_Dimension":
        powers = dict(self.powers)
        for base, power in other.powers:
            powers[base] = powers.get(base, Fraction(0)) + power
        return _Dimension(self.factor * other.factor, frozenset(item for item in powers.items() if item[1]))

    def __pow__(self, exponent: Fraction | int) -> "_Dimension":
        powers = frozenset((base, power * exponent) for base, power in self.powers if exponent)
        return _Dimension(Fraction(self.factor**exponent), powers)

    def __str__(self) -> str:
        above, below = (
            [base + f"^{abs(power)}" * (abs(power) != 1) for base, power in sorted(self.powers) if power * sign > 0]
            for sign in (1, -1)
        )
        return "/".join([" ".join(above) or "1", *below]) if self.powers else "a plain number"


def _base(name: str, factor: Fraction = Fraction(1)) -> _Dimension:
    return _Dimension(factor, frozenset({(name, Fraction(1))}))


def _count(noun: str, nouns: Collection[str]) -> _Dimension:
    """Mkeys is a million only beside keys. On its own, it is a base unit."""
    if not units.may_have_prefix(noun):
        return _Dimension()
    plain = (other for other in nouns if other and not units.may_have_prefix(other))
    ratio = next(filter(None, (units.convert(1, f"{noun}/s", f"{other}/s") for other in plain)), None)
    return _Dimension(Fraction(ratio)) if ratio else _base(noun.removesuffix("s"))


def _dimension(unit: str, beside: Collection[str]) -> _Dimension:
    if unit == _PLAIN:
        return _Dimension()
    parsed = units.parse_declared(unit)
    counted = [own.noun or own.per for own in map(units.parse_declared, beside) if own]
    nouns = [*counted, *(other for other in beside if other.isalpha() and not units.parse_declared(other))]
    if parsed is None:
        # A word such as `tokens` is known to be a count only beside tokens/s.
        if unit.isalpha() and any(noun and units.convert(1, f"{unit}/s", f"{noun}/s") for noun in counted):
            return _count(unit, nouns)
        raise _UnknownError
    per_second = _base("s") ** -1
    if parsed.kind == "count":
        found = _Dimension(parsed.factor) * _count(parsed.noun, nouns)
    elif parsed.kind == "power":
        found = _base("J", parsed.factor) * per_second
    elif parsed.kind in _BASE_UNITS:
        found = _base(_BASE_UNITS[parsed.kind], parsed.factor)
    else:
        raise _UnknownError
    for per in filter(None, parsed.per.split("/")):
        found *= (_dimension(per, beside) if units.is_known(per) else _count(per, nouns)) ** -1
    return found * per_second if parsed.is_rate else found


def _unit_in_name(name: str) -> str:
    name = name.rpartition(".")[2].lower()
    found = None if _PREFIXED_BYTES.fullmatch(name) else _UNIT_IN_NAME.fullmatch(name)
    return (found[2] or "B") if found else ""


def _times(node: ast.expr, factor: Fraction) -> ast.expr:
    if factor == 1:
        return node
    # Dividing by 1000 is exact where multiplying by 0.001 is not.
    operator, number = (ast.Mult(), factor) if factor > 1 else (ast.Div(), 1 / factor)
    return ast.BinOp(node, operator, ast.Constant(int(number) if number.denominator == 1 else float(number)))


def _constant(node: ast.expr) -> float | None:
    called = {id(call.func) for call in ast.walk(node) if isinstance(call, ast.Call)}
    if any(isinstance(part, ast.Name) and id(part) not in called for part in ast.walk(node)):
        return None
    try:
        return expressions.parse(ast.unparse(node)).number({})
    except ValueError:  # Working the formula out gives the cause.
        raise _UnknownError from None


class _Walker:
    """Gives each part of a formula with its dimension, and with the terms of each sum in one unit."""

    def __init__(self, dimension_of: Callable[[str], _Dimension], target: _Dimension) -> None:
        self._dimension_of, self._target = dimension_of, target
        # Such as the 2 of `2 / t`, which may stand for 2 GB.
        self.has_factor = False

    def walk(self, node: ast.expr) -> tuple[ast.expr, _Dimension]:
        if (number := _constant(node)) is not None:
            if not 1 / _SMALLEST_CONVERSION < abs(number) < _SMALLEST_CONVERSION:
                raise _UnknownError
            self.has_factor = True
            return node, _Dimension()
        match node:
            case ast.Name(name):
                return node, self._dimension_of(name)
            case ast.BinOp(left, ast.Mult() | ast.Div() as operator, right):
                (left, above), (right, other) = self.walk(left), self.walk(right)
                return ast.BinOp(left, operator, right), above * other ** (1 if isinstance(operator, ast.Mult) else -1)
            case ast.BinOp(left, ast.FloorDiv(), right):
                return self.walk(ast.Call(ast.Name("floor"), [ast.BinOp(left, ast.Div(), right)], []))
            case ast.BinOp(left, ast.Add() | ast.Sub() | ast.Mod() as operator, right):
                (left, right), dimension = self._in_one_unit([left, right])
                return ast.BinOp(left, operator, right), dimension
            case ast.BinOp(left, ast.Pow() as operator, right) if (power := _constant(right)) and abs(power) <= 4:
                left, dimension = self.walk(left)
                return ast.BinOp(left, operator, right), dimension ** Fraction(power).limit_denominator(100)
            case ast.UnaryOp(ast.USub() | ast.UAdd() as sign, operand):
                operand, dimension = self.walk(operand)
                return ast.UnaryOp(sign, operand), dimension
            case ast.IfExp(test, body, orelse):
                (body, orelse), dimension = self._in_one_unit([body, orelse])
                return ast.IfExp(test, body, orelse), dimension
            case ast.Call(ast.Name(name), [_, *_] as arguments):
                arguments, dimension = self._arguments(name, arguments)
                return ast.Call(node.func, arguments, []), dimension
        raise _UnknownError

    def _arguments(self, function: str, arguments: list[ast.expr]) -> tuple[list[ast.expr], _Dimension]:
        if function in ("min", "max", "abs"):
            return self._in_one_unit(arguments)
        first, own = self.walk(arguments[0])
        if function == "sqrt":
            return [first, *arguments[1:]], own ** Fraction(1, 2)
        if function not in ("round", "floor", "ceil"):
            raise _UnknownError
        # The digits are meant in the result's unit.
        rounded = self._target if own.powers == self._target.powers else own if own.powers else _Dimension()
        return [_times(first, own.factor / rounded.factor), *arguments[1:]], rounded

    def _in_one_unit(self, terms: Sequence[ast.expr]) -> tuple[list[ast.expr], _Dimension]:
        """That of the first. A bare number is in the unit of the others, and beside a ratio it is a ratio."""
        walked = {id(term): self.walk(term) for term in terms if _constant(term) is None}
        if not walked:
            raise _UnknownError
        _, first = next(iter(walked.values()))
        common = first if first.powers else _Dimension()
        if other := next((own for _, own in walked.values() if own.powers != common.powers), None):
            self.refuse(f"its formula combines {common} with {other}", common, other)
        scaled = {key: _times(term, own.factor / common.factor) for key, (term, own) in walked.items()}
        return [scaled.get(id(term), term) for term in terms], common

    def refuse(self, message: str, *dimensions: _Dimension) -> None:
        bases = {base for dimension in dimensions for base, _ in dimension.powers}
        if self.has_factor or not bases <= {*_BASE_UNITS.values()}:
            raise _UnknownError
        raise ValueError(message)


def _converted(expression: expressions.Expression, unit: str, of_names: Mapping[str, str]) -> expressions.Expression:
    beside = [unit, *of_names.values()]
    target = _Dimension(_RATIOS[unit]) if unit in _RATIOS else _dimension(unit, beside)
    walker = _Walker(lambda name: _dimension(of_names[name], beside), target)
    tree, result = walker.walk(expression.tree)
    if unit and result.powers != target.powers:
        walker.refuse(f"its formula gives {result}, which cannot be converted to '{unit}'", result, target)
    factor = result.factor / target.factor if result.powers == target.powers else Fraction(1)
    return expression.with_tree(_times(tree, factor))


@lru_cache(maxsize=1024)
def _cached(formula: str, unit: str, given: tuple[str, ...]) -> expressions.Expression:
    expression = expressions.parse(formula)
    of_names = {name: own or _unit_in_name(name) for name, own in zip(expression.names, given, strict=True)}
    with suppress(_UnknownError):
        try:
            return _converted(expression, unit, of_names)
        except ValueError:
            # FLOPs may be a rate or a number of operations.
            amounts = {name: re.sub(r"(?i)(?<=flop)s$", "", own) for name, own in of_names.items()}
            return _converted(expression, unit, amounts)
    return expression


def giving(unit: str, formula: str, unit_of: Mapping[str, str]) -> expressions.Expression:
    """The formula, with the factors that make its result one in `unit`. Raises ValueError if there can be none.

    It stays as it is if it names something without a known unit, or has a number that may convert by hand.
    """
    return _cached(formula, unit, tuple(unit_of.get(name, "") for name in expressions.parse(formula).names))


def _numbers_in(tree: ast.expr) -> int:
    return sum(isinstance(node, ast.Constant) for node in ast.walk(tree))


def likely_meant(unit: str, formula: str, unit_of: Mapping[str, str], axes: Collection[str]) -> str:
    """Advice for a formula that would be converted if its axes without a unit were counts, or bytes."""
    expression = expressions.parse(formula)
    bare = [name for name in expression.names if name in axes and not _unit_in_name(name)]
    # With `1 *` in front, the user says that it is right as it stands.
    if re.match(r"\s*1\s*\*(?!\*)", formula) or any(map(_PREFIX_IN_NAME.search, bare)):
        return ""
    for guess, words in ((_PLAIN, "a plain count"), ("B", "in bytes")) if bare and unit else ():
        with suppress(ValueError):  # Then the guess does not fit the unit.
            meant = giving(unit, formula, {**unit_of, **dict.fromkeys(bare, guess)}).tree
            if _numbers_in(meant) > _numbers_in(expression.tree):
                return (
                    f"'{bare[0]}' has no unit. If it is {words}, write `{ast.unparse(meant)}`. "
                    "If the formula is right as it stands, start it with `1 *`."
                )
    return ""
