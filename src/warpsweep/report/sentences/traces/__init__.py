"""The English of analysis/findings/traces/."""

# Importing a module registers its sentences.
from warpsweep.report.sentences.traces import causes, counters, profiles, ranks, steps  # noqa: F401
