"""Sentences on one rank that holds up the others."""

from warpsweep.analysis.findings.traces.ranks import AwaitedRank, SlowRank
from warpsweep.report.sentences.figures import by_how_much
from warpsweep.report.sentences.traces.profiles import of_a_trace
from warpsweep.report.sentences.words import Sentence, Words, worded
from warpsweep.report.wording import amount


@worded.register
def _awaited_rank(finding: AwaitedRank, words: Words) -> Sentence:
    detail = f"They wait {amount(finding.others_mpi_s, 's')} in MPI calls, and it only {amount(finding.mpi_s, 's')}."
    return of_a_trace(words, finding.setting, f"rank {finding.rank} holds up the others.", "mpi-ranks", detail)


@worded.register
def _slow_rank(finding: SlowRank, words: Words) -> Sentence:
    claim = f"rank {finding.rank} is slow: {words.metric_that(finding.series.metric, 'is')} longer than on the next "
    return words.sentence(f"{claim}slowest rank {by_how_much(finding.ratio)}.", "ranks", where=finding.setting)
