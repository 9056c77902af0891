"""Observes what a program uses, records that in manifests, and says what has changed since."""

from warpsweep.provenance.comparison import differences

__all__ = ["differences"]
