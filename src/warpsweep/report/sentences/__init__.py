"""The English of findings and remarks. Each module words the data of its namesake in analysis/findings/."""

# Importing a module registers its sentences.
from warpsweep.report.sentences import (  # noqa: F401
    axes,
    baselines,
    best,
    caveats,
    changes,
    checks,
    fleet,
    frontier,
    scaling,
    searches,
    traces,
)
from warpsweep.report.sentences.phrases import Sentence, sentence

__all__ = ["Sentence", "sentence"]
