"""Summarises what `ncu --csv` prints."""

from warpsweep.traces.ncu.summary import KIND, MARKS, KernelProfile, Profile, read_ncu

__all__ = ["KIND", "MARKS", "KernelProfile", "Profile", "read_ncu"]
