"""The small language of formulas and constraints: arithmetic, comparisons and a few functions over named values."""

import ast
import copy
import math
import operator
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

from simpleeval import SimpleEval

from warpsweep.errors import suggest
from warpsweep.units import Value, numeric

# The language has no loops, and no value can outgrow a float. So its length bounds its time.
LONGEST = 500
_LARGEST_INTEGER = 2**256


def _arithmetic(function: Callable[..., Any]) -> Callable[..., Any]:
    def checked(*operands: Value) -> Any:
        for operand in operands:
            if isinstance(operand, str):
                raise ValueError(f"'{operand[:60]}' is not a number")
        result = function(*operands)
        return float(result) if isinstance(result, int) and abs(result) > _LARGEST_INTEGER else result

    return checked


def _power(base: float, exponent: float) -> float:
    is_exact = isinstance(base, int) and isinstance(exponent, int) and 0 <= exponent <= 256
    return base**exponent if is_exact else math.pow(base, exponent)


def _is_in(value: Value, choices: object) -> bool:
    if not isinstance(choices, tuple):
        raise ValueError("'in' needs a list, such as [1, 2]")
    return value in choices


_ON_NUMBERS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: _power,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_OPERATORS = {node: _arithmetic(function) for node, function in _ON_NUMBERS.items()} | {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Not: operator.not_,
    ast.In: _is_in,
    ast.NotIn: lambda value, choices: not _is_in(value, choices),
}
_OF_NUMBERS: dict[str, Callable[..., Any]] = {
    **{name: getattr(math, name) for name in ("ceil", "exp", "floor", "log", "log2", "log10", "sqrt")},
    "abs": abs,
    "max": max,
    "min": min,
    "round": lambda number, digits=0: round(float(number), digits),
}
_FUNCTIONS = {name: _arithmetic(function) for name, function in _OF_NUMBERS.items()}
_SYNTAX = (ast.BinOp, ast.UnaryOp, ast.BoolOp, ast.And, ast.Or, ast.IfExp, ast.Load, *_OPERATORS)
_TRUTHS = {"true": True, "false": False}


class _Checker(ast.NodeTransformer):
    """Refuses all other syntax, and makes one name of a dotted one such as row.size."""

    def __init__(self) -> None:
        self.names: dict[str, None] = {}

    def visit_Name(self, node: ast.Name) -> ast.AST:
        if node.id in _TRUTHS:
            return ast.Constant(_TRUTHS[node.id])
        self.names[node.id] = None
        return node

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        parts = (name := ast.unparse(node)).split(".")
        if not all(part.isidentifier() for part in parts):
            raise ValueError(f"'{name}' is not a name")
        return self.visit_Name(ast.Name(name))

    def visit_Constant(self, node: ast.Constant) -> ast.AST:
        if not isinstance(node.value, Value):
            raise ValueError(f"'{ast.unparse(node)}' is not a number or a text")
        return node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        if (name := ast.unparse(node.func)) not in _FUNCTIONS:
            raise ValueError(f"there is no function '{name}'. {suggest(name, list(_FUNCTIONS))}".rstrip("."))
        if node.keywords:
            raise ValueError(f"the arguments of {name} have no names")
        node.args = [self.visit(argument) for argument in node.args]
        return node

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        node.left, node.ops = self.visit(node.left), [self.visit(comparison) for comparison in node.ops]
        node.comparators = [
            self._choices(right) if isinstance(comparison, ast.In | ast.NotIn) else self.visit(right)
            for comparison, right in zip(node.ops, node.comparators, strict=True)
        ]
        return node

    def _choices(self, node: ast.expr) -> ast.expr:
        if not isinstance(node, ast.List | ast.Tuple):
            raise ValueError("'in' needs a list, such as [1, 2]")
        return ast.Tuple([self.visit(choice) for choice in node.elts])

    def generic_visit(self, node: ast.AST) -> ast.AST:
        if isinstance(node, ast.BitXor):
            raise ValueError("write a power as **, not ^")
        if not isinstance(node, _SYNTAX):
            raise ValueError(f"it may not hold {ast.unparse(node) or type(node).__name__}")
        return super().generic_visit(node)


class Expression:
    """Raises ValueError with the cause, both for its text and for its values. One thread may use it at a time."""

    def __init__(self, text: str) -> None:
        if len(text) > LONGEST:
            raise ValueError(f"it is longer than the limit of {LONGEST} characters")
        checker = _Checker()
        try:
            self.tree: ast.expr = checker.visit(ast.parse(" ".join(text.split("\n")).strip(), mode="eval").body)
        except SyntaxError as error:
            raise ValueError(f"it is not an expression ({error.msg})") from None
        except RecursionError:
            raise ValueError("it is nested too deeply") from None
        self.text = text
        self.names = tuple(checker.names)
        self._evaluator = evaluator = SimpleEval(_OPERATORS, _FUNCTIONS)
        evaluator.nodes[ast.Tuple] = lambda node: tuple(evaluator.eval(text, choice) for choice in node.elts)

    def with_tree(self, tree: ast.expr) -> "Expression":
        """The tree must have the same names."""
        changed = copy.copy(self)
        changed.tree = tree
        return changed

    def evaluate(self, values: Mapping[str, Value]) -> Value:
        """A value such as 4GiB or 100k counts as its number."""
        if missing := [name for name in self.names if name not in values]:
            raise ValueError(f"there is no '{missing[0]}'. {suggest(missing[0], list(values))}".rstrip(". "))
        self._evaluator.names = {name: _as_operand(values[name]) for name in self.names}
        try:
            result: Value = self._evaluator.eval(self.text, self.tree)
        except ZeroDivisionError:
            raise ValueError("it divides by zero") from None
        except OverflowError:
            raise ValueError("its result is too large") from None
        except (TypeError, RecursionError) as error:
            raise ValueError(f"it cannot be worked out ({error})") from None
        return result

    def number(self, values: Mapping[str, Value]) -> float:
        result = self.evaluate(values)
        if isinstance(result, str) or not abs(result) < 1e308:
            raise ValueError(f"its result '{str(result)[:60]}' is not a finite number")
        return float(result)


def _as_operand(value: Value) -> Value:
    if not isinstance(value, str) or (number := numeric(value)) is None:
        return value
    return int(number) if number.is_integer() else number


@lru_cache(maxsize=256)
def parse(text: str) -> Expression:
    return Expression(text)
