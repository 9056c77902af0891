"""The findings and remarks of a results folder, as data."""

from warpsweep.analysis.dataset import read_outcome
from warpsweep.analysis.findings import facts_of, findings_of
from warpsweep.analysis.findings.remarks import remarks_of
from warpsweep.report.findings.statements import statements_of
from warpsweep.report.sentences import sentence
from warpsweep.report.sentences.remarks import remark_text


def sweep_of(results, name=None):
    sweeps = read_outcome(results, results.study()).sweeps
    return next(sweep for sweep in sweeps if name in (None, sweep.sweep.name))


def facts(results, name=None):
    return facts_of(sweep_of(results, name), results.study().prices)


def found(results, kind=object, name=None):
    """Each is worded too, so that every case that a test plants is known to have a sentence."""
    findings = findings_of(facts(results, name))
    assert all(sentence(finding).text.endswith(".") for finding in findings)
    return [finding for finding in findings if isinstance(finding, kind)]


def statements(results):
    """By sweep, as the report words them."""
    study = results.study()
    sweeps = [(sweep, findings_of(facts_of(sweep, study.prices))) for sweep in read_outcome(results, study).sweeps]
    return {sweep.sweep.name: own for (sweep, _), own in zip(sweeps, statements_of(sweeps), strict=True)}


def remarks(results, kind=object, name=None):
    """With the labels of their points."""
    by_remark = remarks_of(sweep_of(results, name))
    assert all(map(remark_text, by_remark))
    return {
        remark: [point.label for point in points] for remark, points in by_remark.items() if isinstance(remark, kind)
    }


def names(settings):
    return list(map(str, settings))
