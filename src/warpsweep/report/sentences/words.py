"""The function that words a finding, and the words for a sweep's metrics and settings."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import singledispatch

from warpsweep.analysis.dataset import MetricSeries
from warpsweep.analysis.estimates import Estimate
from warpsweep.analysis.findings.finding import Difference, Finding, Rivals, Setting
from warpsweep.metrics.units import direction
from warpsweep.model.labels import Labels, capitalised
from warpsweep.report.sentences import grammar
from warpsweep.report.sentences.figures import by_how_much
from warpsweep.report.wording import listed
from warpsweep.units import Value, as_text, numeric

IN_THE_CACHE = " That data fits in the cache."
# A sentence writes these out. Millions are easier to read with their suffix.
_THOUSANDS = re.compile(r"-?[0-9]+k")


@dataclass(frozen=True)
class Sentence:
    # What is claimed, with all that limits it. It is right without the detail.
    claim: str
    detail: str
    # The name of the plot or table that shows it. A metric's plot has the metric's name.
    shown_in: str

    @property
    def text(self) -> str:
        return f"{self.claim} {self.detail}".strip()


class Words:
    """For one finding."""

    def __init__(self, labels: Labels, context: Setting) -> None:
        self.labels, self._context = labels, context
        # Names that have no label keep their case at the start of a sentence.
        self._verbatim: set[str] = set()

    def sentence(
        self, claim: str, shown_in: str, *, where: Setting | Sequence[Setting] = (), detail: str = "", source: str = ""
    ) -> Sentence:
        """`where` are the groups of points that the claim holds for. `source` is such as "in the trace"."""
        groups = [group for group in ([where] if isinstance(where, Setting) else where) if group]
        if len(groups) == 1:
            conditions = self.condition(groups[0].within(self._context))
        else:
            conditions = ", and ".join(filter(None, [self.condition(self._context), self.any_of(groups)]))
        is_a_model = len(groups) == 1 and conditions == groups[0].gpu_model
        joint = "on the" if is_a_model else "with"
        opening = f"{source}{f' {joint} {conditions}' * bool(conditions)}".strip()
        return Sentence(capitalised(f"{opening}, {claim}") if opening else self.start(claim), detail.strip(), shown_in)

    def start(self, text: str) -> str:
        return text if text.partition(" ")[0] in self._verbatim else capitalised(text)

    def verbatim(self, name: str) -> str:
        self._verbatim.add(name.partition(" ")[0])
        return name

    def name(self, name: str) -> str:
        """Of a metric or an axis."""
        return self.labels.get(name) or self.verbatim(name)

    def metric(self, name: str) -> str:
        """`the wall time`, or `step_s`."""
        return f"the {label}" if (label := self.labels.get(name)) else self.verbatim(name)

    def metric_that(self, name: str, verb: str) -> str:
        """`the wall time is`"""
        is_plural = grammar.is_plural(self.labels.get(name) or "")
        return f"{self.metric(name)} {grammar.agreeing(verb, is_plural=is_plural)}"

    def counts(self, axis: str) -> bool:
        """Whether its label is what it counts, as `queries` is."""
        return grammar.is_plural(self.labels.get(axis) or "")

    def is_size(self, axis: str) -> bool:
        return self.labels.is_size(axis)

    def at(self, axis: str, shown: str) -> str:
        """`4,000 queries`, `block size 256` or `n=4,000`."""
        if (label := self.labels.get(axis)) is None:
            return self.verbatim(f"{axis}={shown}")
        if not shown[:1].isdigit():
            return f"{label} {shown}"
        if self.counts(axis):
            return f"{shown} {grammar.singular(label) if shown == '1' else label}"
        if shown.endswith("%"):
            return f"{label} at {shown}"
        return f"{grammar.with_article(label)} of {shown}" if self.is_size(axis) else f"{label} {shown}"

    def _shown(self, axis: str, value: Value) -> str:
        shown = self.labels.shown(axis, value)
        is_a_count = type(value) is int and self.labels.get(axis) and not self.is_size(axis)
        return f"{value:,}" if is_a_count and (shown == str(value) or _THOUSANDS.fullmatch(shown)) else shown

    def _value(self, axis: str, value: Value) -> str:
        if label := self.labels.of_value(axis, value):
            return self.verbatim(label) if label == as_text(value) else label
        if isinstance(value, bool) and (label := self.labels.get(axis)):
            return label if value else f"no {label}"
        return self.at(axis, self._shown(axis, value))

    def _is_named(self, axis: str, value: Value) -> bool:
        return bool(self.labels.get(axis) or self.labels.of_value(axis, value))

    def _parts(self, setting: Setting) -> list[str]:
        """The values without a label come last, as one part: `bm=128 bn=64`."""
        values = dict(setting.values)
        named = {axis: self._value(axis, value) for axis, value in values.items() if self._is_named(axis, value)}
        if "gpu_index" in values and "node" in values:
            named["gpu_index"] += f" on {values['node']}"
            del named["node"]
        bare = " ".join(self._value(*pair) for pair in setting.values if not self._is_named(*pair))
        return list(filter(None, [*named.values(), bare]))

    def condition(self, setting: Setting) -> str:
        """What follows "with": `4 ranks and a cold cache`."""
        parts = self._parts(setting)
        return " on ".join(filter(None, [listed(parts, len(parts)), setting.gpu_model]))

    def setting(self, setting: Setting) -> str:
        """As a noun: `kvikio with 16 threads`."""
        first, *rest = self._parts(setting) or [""]
        return " on ".join(filter(None, [first + f" with {listed(rest, len(rest))}" * bool(rest), setting.gpu_model]))

    def setting_that(self, setting: Setting, verb: str) -> str:
        """`4 clients raise`, or `MPS raises`."""
        is_plural = False
        if first := next((pair for pair in setting.values if self._is_named(*pair)), None):
            label = self.labels.of_value(*first)
            is_plural = (
                grammar.is_plural(label) if label else self.counts(first[0]) and numeric(first[1]) not in (None, 1)
            )
        return f"{self.setting(setting)} {grammar.agreeing(verb, is_plural=is_plural)}"

    def beside(self, setting: Setting, named: Setting) -> str:
        """For a setting that follows another. Of the same one axis, its number is enough, unless that is a count."""
        if len(setting.values) == len(named.values) == 1 and setting.gpu_model == named.gpu_model:
            (axis, value), (named_axis, named_value) = *setting.values, *named.values
            has_own_words = (
                axis == "gpu_index" or self.labels.of_value(axis, value) or self.labels.of_value(axis, named_value)
            )
            if (
                axis == named_axis
                and type(value) is int
                and self.labels.get(axis)
                and not (has_own_words or self.counts(axis))
            ):
                return self._shown(axis, value)
        return self.setting(setting)

    def several(self, settings: Sequence[Setting], most: int = 3) -> str:
        """Semicolons keep apart those that have an "and" or a comma of their own."""
        texts = [self.setting(setting) or "the only point" for setting in settings[:most]]
        texts += [f"{len(settings) - most:,} more"] * (len(settings) > most)
        if len(texts) > 1 and any(" with " in text for text in texts):
            return f"{'; '.join(texts[:-1])}; and {texts[-1]}"
        return listed(texts, len(texts))

    def any_of(self, groups: Sequence[Setting]) -> str:
        is_simple = all(len(self._parts(group)) <= 1 for group in groups)
        return (" or " if is_simple else ", or with ").join(map(self.condition, groups))

    def groups(self, axes: Sequence[str]) -> str:
        """The plural for groups of points that differ in these axes: `values of the matrix size`."""
        if len(axes) == 1:
            return f"numbers of {self.name(axes[0])}" if self.counts(axes[0]) else f"values of {self.metric(axes[0])}"
        return f"combinations of {listed(list(map(self.name, axes)), len(axes))}" if axes else "groups"

    def moves(self, ratio: Estimate, series: MetricSeries) -> str:
        """`raises`, `cuts` or `lowers`, for a ratio of the series' values."""
        return (
            "raises" if ratio.value >= 1 else "cuts" if direction(series.better, series.unit) == "lower" else "lowers"
        )

    def change(self, ratio: Estimate, series: MetricSeries) -> str:
        """`the wall time by 13% (10% to 16%)`"""
        return f"{self.metric(series.metric)} {by_how_much(ratio)}"

    def effect(self, difference: Difference, reference: Setting | str = "") -> str:
        """`4 clients raise the throughput by 13% (10% to 16%), compared with 1`"""
        subject, ratio, series = difference.subject, difference.ratio, difference.series
        text = f"{self.setting_that(subject, self.moves(ratio, series))} {self.change(ratio, series)}"
        return text + self.compared_with(reference, subject)

    def compared_with(self, reference: Setting | str, subject: Setting) -> str:
        other = reference if isinstance(reference, str) else self.beside(reference, subject)
        # "MPS raises ..." needs no "compared with no MPS".
        is_its_absence = other.startswith("no ") and f" {other.removeprefix('no ')} " in f" {self.setting(subject)} "
        return "" if is_its_absence or not other else f", compared with {other}"

    def on_rivals(self, best: Setting, rivals: Rivals, most: int = 3) -> str:
        """Each rival is named by what it does not share with the best."""
        text = ""
        for frame, own in (
            (" It ties with {}{}.", rivals.tied),
            (" Its lead over {} is not sure{}.", rivals.undecided),
        ):
            text += frame.format(*self._rivals([rival.without(best) for rival in own], best, most)) if own else ""
        return text

    def _rivals(self, rivals: Sequence[Setting], best: Setting, most: int) -> tuple[str, str]:
        """Their names. Where a list of those could read as one setting: their count, and the list that follows it."""
        if all(len(rival.values) >= len(best.values) for rival in rivals):
            return self.several(rivals, most), ""
        if len(rivals) == 1:
            return f"the setting that has {self.condition(rivals[0])} instead", ""
        texts = [f"one with {self.condition(rival)}" for rival in rivals[:most]]
        texts += [f"{len(rivals) - most:,} more"] * (len(rivals) > most)
        return f"{len(rivals):,} other settings", f": {'; '.join(texts[:-1])}; and {texts[-1]}"


@singledispatch
def worded(finding: Finding, words: Words) -> Sentence:
    raise TypeError(f"No sentence is registered for {type(finding).__name__}.")
