"""Sentences on one rank that holds up the others."""

from warpsweep.analysis.findings.traces.ranks import AwaitedRank, SlowRank
from warpsweep.report.sentences.phrases import Sentence, capitalised_opening, compared, sentence
from warpsweep.report.sentences.traces.profiles import in_the_trace
from warpsweep.report.wording import amount


@sentence.register
def _awaited_rank(finding: AwaitedRank) -> Sentence:
    text = (
        f"{in_the_trace(finding.setting)}, rank {finding.rank} holds up the rest: it spends "
        f"{amount(finding.mpi_s, 's')} in MPI calls, and the others {amount(finding.others_mpi_s, 's')}."
    )
    return Sentence(text, "mpi-ranks")


@sentence.register
def _slow_rank(finding: SlowRank) -> Sentence:
    text = f"rank {finding.rank} {compared(finding.ratio, finding.series, 'the next slowest')}."
    return Sentence(capitalised_opening(finding.setting, text), "ranks")
