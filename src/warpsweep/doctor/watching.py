"""Whether warpsweep can see every file that a program opens."""

from warpsweep.doctor.checks import Check
from warpsweep.provenance.watching.listener import why_unavailable

_NAME = "file watching"


def file_watching() -> Check:
    if (why := why_unavailable()) is None:
        return Check(_NAME, "ok", "A seccomp listener sees each file that a build or a warm-up run opens.")
    rules_out = "Noticing a change to a file that no command or source names, such as one whose path is computed."
    return Check(_NAME, "gap", f"Only named files are watched, since {why}.", rules_out, "List others under `depends`.")
