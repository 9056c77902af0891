"""Sentences on where the numbers behind the findings come from. No part of one is a mere detail."""

from collections.abc import Sequence

from warpsweep.analysis.findings.caveats import (
    AgreementNotChecked,
    CorrectedRuns,
    EarlierRuns,
    ForksBesideFresh,
    ImportsLeftOut,
    LastMatchUsed,
    MostlyImports,
    NotComparable,
    PreloadsDiffer,
    UnseenChange,
    UntimedRecords,
)
from warpsweep.analysis.findings.finding import Setting
from warpsweep.metrics.units import convert
from warpsweep.report.sentences.words import Sentence, Words, worded
from warpsweep.report.wording import listed, with_unit
from warpsweep.units import format_time, plural


def _of(settings: Sequence[Setting], words: Words) -> str:
    return f" of {words.several(settings)}" * all(settings)


def _with(setting: Setting, words: Words) -> str:
    return f" with {words.condition(setting)}" if setting else ""


@worded.register
def _unseen_change(finding: UnseenChange, words: Words) -> Sentence:
    old, new = (with_unit(series.summary.median, series.unit) for series in (finding.before, finding.after))
    whose = _with(finding.settings[0], words) * (len(finding.settings) > 1)
    records = f"differ in {listed(finding.differences, 6)}" if finding.differences else "show no difference"
    text = (
        f"Something changed between the earlier and the later runs{_of(finding.settings, words)}, so they are not "
        f"pooled: {words.metric(finding.after.metric)}{whose} went from {old} to {new}. Their records {records}. "
        "To measure all points under today's conditions, use --forceall."
    )
    return words.sentence(text, "points")


@worded.register
def _agreement_not_checked(finding: AgreementNotChecked, words: Words) -> Sentence:
    metrics, axes = (listed(list(map(words.name, names))) for names in (finding.metrics, finding.axes))
    text = (
        f"The values of {metrics} differ along {axes}, as those of different problems do, so 'agree' is not checked "
        "there. If they should be equal, name a 'baseline'."
    )
    return words.sentence(text, "points")


@worded.register
def _earlier_runs(finding: EarlierRuns, words: Words) -> Sentence:
    text = (
        f"The results{_of(finding.settings, words)} are from earlier runs of the same code: "
        f"the latest attempt's status is {' or '.join(finding.latest)}."
    )
    return words.sentence(text, "points")


@worded.register
def _not_comparable(finding: NotComparable, words: Words) -> Sentence:
    *others, usual = (f"in {unit}" if unit else "without a unit" for unit in (*finding.other_units, finding.unit))
    text = (
        f"Runs{_of(finding.settings, words)} give {words.metric(finding.metric)} {' or '.join(others)}, and the other "
        f"runs give it {usual}, so they are not compared."
    )
    if all(unit and finding.unit and convert(1, unit, finding.unit) for unit in finding.other_units):
        return words.sentence(f"{text} To convert them, add 'unit: {finding.unit}' to the metric.", "points")
    return words.sentence(f"{text} Check that the metric is read from the same place in each run's output.", "points")


@worded.register
def _last_match_used(finding: LastMatchUsed, words: Words) -> Sentence:
    used, has_several = finding.used, len(finding.metrics) > 1
    text = (
        f"The pattern{'s' * has_several} of {listed(finding.metrics)} matched several different values in a run, and "
        f"the last is used, such as {used.metric}={with_unit(used.value, used.unit)}{_with(finding.setting, words)}. "
        "For another, set 'take' or narrow the pattern."
    )
    return words.sentence(text, "points")


@worded.register
def _corrected_runs(finding: CorrectedRuns, words: Words) -> Sentence:
    corrected = finding.corrected
    text = (
        f"The numbers of {plural(finding.run_count, 'run')} that an earlier version stored are corrected. In one, "
        f"{words.metric(corrected.metric)}{_with(finding.setting, words)} was read as "
        f"{with_unit(finding.stored, corrected.unit)}, and is {with_unit(corrected.value, corrected.unit)}."
    )
    return words.sentence(text, "points")


@worded.register
def _untimed_records(finding: UntimedRecords, words: Words) -> Sentence:
    traces = "trace" + "s" * (len(finding.settings) > 1) + _of(finding.settings, words)
    text = f"The figures of the {traces} leave out {plural(finding.record_count, 'record')} without usable times."
    gaps = " The GPU's busy time is a lower bound, and its idle time is unknown."
    return words.sentence(text + gaps * finding.hides_gpu_work, "traces")


@worded.register
def _imports_left_out(finding: ImportsLeftOut, words: Words) -> Sentence:
    text = f"{words.metric_that(finding.metric, 'leaves')} out the import of {listed(finding.modules)}"
    return words.sentence(f"{text}: the runs are forks.", "points")


@worded.register
def _forks_beside_fresh(finding: ForksBesideFresh, words: Words) -> Sentence:
    text = (
        f"The runs of {words.several(finding.forked)} are forks, and the others are fresh processes. "
        "A fork's wall time, energy and start-up leave the imports out, so they are not compared, "
        "and are named as in forked_wall_s."
    )
    return words.sentence(text, "points")


@worded.register
def _preloads_differ(finding: PreloadsDiffer, words: Words) -> Sentence:
    lists = "; ".join(f"preload {number} is {listed(modules)}" for number, modules in enumerate(finding.preloads, 1))
    text = (
        f"The points leave out different imports: {lists}. So wall time, energy and start-up are compared only "
        "within one preload, and are named as in forked1_wall_s."
    )
    return words.sentence(text, "points")


@worded.register
def _mostly_imports(finding: MostlyImports, words: Words) -> Sentence:
    text = (
        f"Imports take about {round(finding.share * 20) * 5}% of the {format_time(round(finding.total_s))} that the "
        f"runs last. To import once and not in each run, add 'preload: [{', '.join(finding.packages)}]'."
    )
    return words.sentence(text, "points")
