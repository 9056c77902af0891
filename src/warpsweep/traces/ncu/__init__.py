"""Summarises what `ncu --csv` prints."""

from warpsweep.traces.ncu.summary import READER, KernelProfile, Profile, read_ncu

__all__ = ["READER", "KernelProfile", "Profile", "read_ncu"]
