"""Sentences on where the numbers behind the findings come from."""

from warpsweep.analysis.findings.caveats import (
    AgreementNotChecked,
    CorrectedRuns,
    EarlierRuns,
    ForksBesideFresh,
    ImportsLeftOut,
    LastMatchUsed,
    MostlyImports,
    UnseenChange,
    UntimedRecords,
)
from warpsweep.analysis.findings.finding import Setting
from warpsweep.report.sentences.phrases import Sentence, sentence
from warpsweep.report.wording import listed, with_unit
from warpsweep.units import format_time, plural


@sentence.register
def _unseen_change(finding: UnseenChange) -> Sentence:
    old, new = (with_unit(series.summary.median, series.unit) for series in (finding.before, finding.after))
    whose = f" of {finding.labels[0]}" * (len(finding.labels) > 1)
    records = f"differ in {listed(finding.differences, 6)}" if finding.differences else "show no difference"
    text = (
        f"Something changed between the earlier and the later runs of {listed(finding.labels)}, so they are not "
        f"pooled: {finding.after.metric}{whose} went from {old} to {new}. Their records {records}. "
        "To measure all points under today's conditions, use --forceall."
    )
    return Sentence(text, "points")


@sentence.register
def _agreement_not_checked(finding: AgreementNotChecked) -> Sentence:
    text = (
        f"The values of {listed(finding.metrics)} differ along {listed(finding.axes)}, as those of different problems "
        "do, so 'agree' is not checked there. If they should be equal, name a 'baseline'."
    )
    return Sentence(text, "points")


@sentence.register
def _earlier_runs(finding: EarlierRuns) -> Sentence:
    text = (
        f"The results of {listed(finding.labels)} are from earlier runs of the same code: "
        f"the latest attempt's status is {' or '.join(finding.latest)}."
    )
    return Sentence(text, "points")


@sentence.register
def _last_match_used(finding: LastMatchUsed) -> Sentence:
    used, has_several = finding.used, len(finding.metrics) > 1
    text = (
        f"The pattern{'s' * has_several} of {listed(finding.metrics)} matched several different values in a run, and "
        f"the last is used, such as {used.metric}={with_unit(used.value, used.unit)}{_with(finding.setting)}. "
        "For another, set 'take' or narrow the pattern."
    )
    return Sentence(text, "points")


@sentence.register
def _corrected_runs(finding: CorrectedRuns) -> Sentence:
    corrected = finding.corrected
    text = (
        f"The numbers of {plural(finding.run_count, 'run')} that an earlier version stored are corrected. In one, "
        f"{corrected.metric}{_with(finding.setting)} was read as {with_unit(finding.stored, corrected.unit)}, "
        f"and is {with_unit(corrected.value, corrected.unit)}."
    )
    return Sentence(text, "points")


@sentence.register
def _untimed_records(finding: UntimedRecords) -> Sentence:
    traces = "trace" + "s" * (len(finding.settings) > 1) + f" of {listed(finding.settings)}" * all(finding.settings)
    text = f"The figures of the {traces} leave out {plural(finding.record_count, 'record')} without usable times."
    gaps = " The GPU's busy time is a lower bound, and its idle time is unknown."
    return Sentence(text + gaps * finding.hides_gpu_work, "traces")


@sentence.register
def _imports_left_out(finding: ImportsLeftOut) -> Sentence:
    return Sentence(
        f"{finding.metric} leaves out the import of {listed(finding.modules)}: the runs are forks.", "points"
    )


@sentence.register
def _forks_beside_fresh(finding: ForksBesideFresh) -> Sentence:
    text = (
        f"The runs of {listed(finding.forked)} are forks, and the others are fresh processes. A fork's wall_s, "
        "energy_j and start-up leave the imports out, so they are not compared, and are named as in forked_wall_s."
    )
    return Sentence(text, "points")


@sentence.register
def _mostly_imports(finding: MostlyImports) -> Sentence:
    text = (
        f"Imports take about {round(finding.share * 20) * 5}% of the {format_time(round(finding.total_s))} that the "
        f"runs last. To import once and not in each run, add 'preload: [{', '.join(finding.packages)}]'."
    )
    return Sentence(text, "points")


def _with(setting: Setting) -> str:
    return f" with {setting}" if setting else ""
