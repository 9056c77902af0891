"""A sweep's `constraints`: conditions on its axes that a point of the grid must meet."""

from collections.abc import Collection, Mapping

from warpsweep import expressions
from warpsweep.config.file import Place
from warpsweep.errors import ConfigError, suggest
from warpsweep.model.study import label_of
from warpsweep.store.masked import masked_values
from warpsweep.units import Value

_MOST_REMEMBERED = 100_000


class Constraint:
    """It does not apply to a point that lacks one of its axes, as the points of another case may."""

    def __init__(self, text: str, place: Place, known_axes: Collection[str]) -> None:
        self._place = place
        try:
            self.expression = expressions.parse(text)
        except ValueError as error:
            hint = " In a list in brackets, text with a comma needs quotes." * (text.count("(") != text.count(")"))
            raise place.error(f"'{text[:80]}': {error}.{hint}") from None
        for name in self.expression.names:
            if name not in known_axes:
                raise place.error(f"'{name}' is not an axis of this sweep. {suggest(name, known_axes)}".strip())
        self._answers: dict[tuple[Value, ...], bool] = {}

    def applies_to(self, axes: Collection[str]) -> bool:
        return all(name in axes for name in self.expression.names)

    def holds(self, values: Mapping[str, Value]) -> bool:
        if not self.applies_to(values):
            return True
        if (answer := self._answers.get(key := tuple(values[name] for name in self.expression.names))) is None:
            answer = self._evaluate(values)
            if len(self._answers) < _MOST_REMEMBERED:
                self._answers[key] = answer
        return answer

    def _evaluate(self, values: Mapping[str, Value]) -> bool:
        try:
            answer = self.expression.evaluate(values)
        except ValueError as error:
            raise self._error(values, str(error)) from None
        if not isinstance(answer, bool):
            raise self._error(values, "it is neither true nor false. Compare it with something, as in a % b == 0")
        return answer

    def _error(self, values: Mapping[str, Value], why: str) -> ConfigError:
        where = label_of(masked_values(values), self.expression.names)
        return self._place.error(f"'{self.expression.text}'{f' at {where}' if where else ''}: {why}.")
