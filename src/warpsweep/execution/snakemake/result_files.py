"""The files of a results folder that a user's rule can take as input."""

import re
from pathlib import Path

from warpsweep.errors import InputError, suggest
from warpsweep.model.study import Study
from warpsweep.model.tables import RESULT_TABLES

# No other names, so that a user's rules can write their own files beside these.
PATTERN = (
    r"report\.html|summary\.tsv|results\.sqlite|"
    rf"sweeps/[^/]+/(?:best\.json|(?:best|{'|'.join(RESULT_TABLES)})\.tsv)"
)


def is_one(root: Path, path: str) -> bool:
    return Path(path).is_relative_to(root) and re.fullmatch(PATTERN, str(Path(path).relative_to(root))) is not None


def refuse_unplanned(root: Path, name: str, study: Study) -> None:
    """Before anything is measured, for a file that no run could give."""
    if len(parts := Path(name).parts) == 1:
        return
    sweeps = {sweep.name: sweep for sweep in study.sweeps}
    if (sweep := sweeps.get(parts[1])) is None:
        raise InputError(f"a rule needs {root / name}, but this run has no such sweep. {suggest(parts[1], sweeps)}")
    if parts[2].startswith("best.") and not (sweep.tuning or sweep.baseline_axes or sweep.row_baseline):
        raise InputError(f"a rule needs {root / name}, which only a sweep with 'tune' or 'baseline' has.")


def refuse_unwritten(root: Path, name: str) -> None:
    if not (root / name).exists():
        raise InputError(f"a rule needs {root / name}, but the sweep has no such results. See {root / 'report.html'}.")
