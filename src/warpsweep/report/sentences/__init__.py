"""The English of findings and remarks. Each module words the data of its namesake in analysis/findings/."""

# Importing a module registers its sentences.
from warpsweep.report.sentences import axes, baselines, best, causes, caveats, checks, fleet, profiles, ranks, scaling  # noqa: F401
from warpsweep.report.sentences.phrases import Sentence, sentence

__all__ = ["Sentence", "sentence"]
