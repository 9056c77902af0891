"""What a case's points ask to be read from each run, checked as far as that can be without a run."""

import os
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache

from warpsweep import expressions, templates
from warpsweep.config.axes import COMMON_DEFAULTS
from warpsweep.config.file import Place
from warpsweep.config.schema import Program
from warpsweep.errors import suggest
from warpsweep.metrics import formula_units
from warpsweep.metrics.formulas import ROW_PREFIX, in_order
from warpsweep.metrics.queries import queries_of
from warpsweep.metrics.tables.documents import check_key
from warpsweep.metrics.tables.matches import groups_of
from warpsweep.model.measurement import ENERGY, WALL_TIME
from warpsweep.model.wanted import WantedMetric, WantedRows
from warpsweep.plugins import READERS
from warpsweep.units import Value, as_text

IF_REPORTED = "If the program's JSON lines give it, declare one of their metrics under 'metrics'."


@dataclass(frozen=True)
class Wanted:
    metrics: tuple[WantedMetric, ...]
    rows: WantedRows | None
    files: tuple[str, ...]


class WantedMaker:
    def __init__(self, program: Program, reader: str | None, metrics_place: Place, rows_place: Place) -> None:
        self._program, self._reader = program, reader
        self._metrics_place, self._rows_place = metrics_place, rows_place
        formulas = {name: spec.formula for name, spec in program.metrics.items() if spec.formula}
        self._used = {name: expressions.parse(formula).names for name, formula in formulas.items()}
        try:
            in_order(formulas)
        except ValueError as error:
            raise metrics_place.error(f"{error}.") from None
        self._for_values = lru_cache(maxsize=1024, typed=True)(self._make)
        self._check_keys()
        self._check_units(formulas)

    @cached_property
    def files(self) -> list[str]:
        """As they are typed."""
        specs = (self._program.rows, *self._program.metrics.values())
        return [spec.file for spec in specs if spec and spec.file]

    @cached_property
    def row_axes(self) -> list[str]:
        """Those that are known before a run."""
        of_reader = READERS.get(self._reader).value.axes if self._reader else ()
        return [*(self._program.rows.axes if self._program.rows else ()), *of_reader]

    @cached_property
    def metric_names(self) -> list[str]:
        """Those that are known before a run."""
        rows = self._program.rows
        groups = (
            [name for name in groups_of(rows.pattern) if name not in rows.axes.values()]
            if rows and rows.pattern
            else []
        )
        of_reader = READERS.get(self._reader).value.metrics if self._reader else ()
        return [*self._program.metrics, *groups, *of_reader, WALL_TIME, ENERGY]

    @cached_property
    def has_unknown_axes(self) -> bool:
        """Whether a run may give rows that the config does not describe."""
        program = self._program
        if self._reader:
            return not READERS.get(self._reader).value.metrics
        wanted = self._make_metrics({}, str), self._make_rows(str)
        return bool(queries_of(*wanted).reported) or "WARPSWEEP_METRICS" in (program.shell or program.command or "")

    @cached_property
    def has_unknown_metrics(self) -> bool:
        rows = self._program.rows
        return self.has_unknown_axes or bool(self._program.workload) or bool(rows and not rows.pattern)

    @cached_property
    def _named(self) -> list[str]:
        paths = [*self.files, self._program.workdir or ""] if self.files else []
        in_formulas = (name for names in self._used.values() for name in names)
        return sorted({*(name for path in paths for name in templates.names(path)), *in_formulas})

    def for_point(self, params: Mapping[str, Value]) -> Wanted:
        return self._for_values(*(params.get(name, COMMON_DEFAULTS.get(name)) for name in self._named))

    def check_formulas(self, axes: Collection[str]) -> None:
        """With nothing but formulas declared, the program's JSON lines may give any name."""
        self._refuse_unconverted(axes)
        if self.has_unknown_metrics or not (
            self._program.rows or self._reader or self._program.metrics.keys() - self._used
        ):
            return
        known = {*axes, *self.metric_names, *self.row_axes, *(ROW_PREFIX + axis for axis in self.row_axes)}
        for metric, names in self._used.items():
            if unknown := next((name for name in names if name not in known), None):
                raise self._metrics_place.at(metric, "formula").error(
                    f"'{unknown}' is no metric, and no axis of every point. {suggest(unknown, known)} {IF_REPORTED}"
                )

    @cached_property
    def _units(self) -> dict[str, str]:
        return {WALL_TIME: "s", ENERGY: "J"} | {name: spec.unit for name, spec in self._program.metrics.items()}

    def _refuse_unconverted(self, axes: Collection[str]) -> None:
        axes = {*axes, *self.row_axes, *(ROW_PREFIX + axis for axis in self.row_axes)}
        for name, spec in self._program.metrics.items():
            if spec.formula and (advice := formula_units.likely_meant(spec.unit, spec.formula, self._units, axes)):
                raise self._metrics_place.at(name, "formula").error(f"it may not give {spec.unit}, since {advice}")

    def _check_units(self, formulas: Mapping[str, str]) -> None:
        for name, formula in formulas.items():
            try:
                formula_units.giving(self._units[name], formula, self._units)
            except ValueError as error:
                raise self._metrics_place.at(name).error(f"{error}. {formula_units.ADVICE}.") from None

    def _check_keys(self) -> None:
        program, rows = self._program, self._program.rows
        if rows and self._reader:
            raise self._rows_place.error("a reader has rows of its own. Give either 'rows' or 'reader'.")
        for name, spec in program.metrics.items():
            place = self._metrics_place.at(name)
            if self._reader and (spec.skip or spec.take) and not (spec.pattern or spec.file or spec.key):
                raise place.error(
                    "a reader gives one value, so it takes no 'skip' or 'take'. Use a 'key' or a 'pattern'."
                )
            if rows and name in rows.axes:
                raise place.error(f"'{name}' is an axis of the rows. Choose another name.")
            if spec.key and rows and rows.each and not spec.file:
                try:
                    check_key(spec.key)
                except ValueError as error:
                    raise place.at("key").error(f"{error}.") from None

    def _make(self, *values: Value | None) -> Wanted:
        params = {name: value for name, value in zip(self._named, values, strict=True) if value is not None}
        filling = {name: f"{{{name}}}" for name in self._named} | {
            name: templates.escape(as_text(value)) for name, value in params.items()
        }

        def located(file: str) -> str:
            is_rooted = file.startswith(
                ("/", "~", *(f"{{{name}}}" for name in templates.PLACEHOLDERS if name not in params))
            )
            path = file if is_rooted or not self._program.workdir else f"{self._program.workdir}/{file}"
            # Twice escaped, since the placeholders that are left are filled in on the node.
            return os.path.normpath(templates.fill(path.replace("{{", "{{{{").replace("}}", "}}}}"), filling))

        return Wanted(
            self._make_metrics(params, located),
            self._make_rows(located),
            tuple(dict.fromkeys(map(located, self.files))),
        )

    def _make_metrics(self, params: Mapping[str, Value], located: Callable[[str], str]) -> tuple[WantedMetric, ...]:
        return tuple(
            WantedMetric(
                name=name,
                **spec.model_dump(include={"pattern", "unit", "key", "skip", "take", "formula"}),
                file=spec.file and located(spec.file),
                axes=tuple((axis, params[axis]) for axis in self._used.get(name, ()) if axis in params),
            )
            for name, spec in self._program.metrics.items()
        )

    def _make_rows(self, located: Callable[[str], str]) -> WantedRows | None:
        if (rows := self._program.rows) is None:
            return None
        return WantedRows(
            file=rows.file and located(rows.file),
            pattern=rows.pattern,
            header=rows.header,
            each=tuple(rows.each),
            axes=tuple(rows.axes.items()),
        )
