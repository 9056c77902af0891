"""What a config or a reader asks to be taken from a run's output and files."""

from pydantic import BaseModel

from warpsweep.model.measurement import Better
from warpsweep.units import Value


class WantedMetric(BaseModel, frozen=True):
    """A run without it fails. With no pattern, file or formula, it comes from the rows, a JSON line or a reader."""

    name: str
    pattern: str | None = None
    unit: str = ""
    better: Better | None = None
    # May hold {run_dir}. None for the program's output.
    file: str | None = None
    # JMESPath, or a column's name.
    key: str | None = None
    skip: int = 0
    take: str | None = None
    formula: str | None = None
    # The point's axes that the formula names.
    axes: tuple[tuple[str, Value], ...] = ()

    @property
    def is_last_match(self) -> bool:
        return bool(self.pattern) and not (self.file or self.skip or self.take)


class WantedRows(BaseModel, frozen=True):
    """A table. With no `pattern`, `header` or `each`, it is CSV or a JSON list."""

    file: str | None = None
    pattern: str | None = None
    # Matches the line that names the columns of a printed table.
    header: str | None = None
    # JMESPath to the rows. Each further one goes into the rows of the one before.
    each: tuple[str, ...] = ()
    # Each axis, and its group, key or column.
    axes: tuple[tuple[str, str], ...] = ()
