"""What a program's name stands for on PATH."""

import os
from collections.abc import Iterable, Mapping

from warpsweep.provenance.locations import Locations, Owner
from warpsweep.provenance.mounts import is_foreign


def find(name: str, folders: Iterable[str]) -> str | None:
    paths = (f"{folder.rstrip('/')}/{name}" for folder in folders)
    return next((path for path in paths if os.access(path, os.X_OK) and os.path.isfile(path)), None)


def resolve(name: str, folders: Iterable[str], mounts: Mapping[str, str], locations: Locations) -> str:
    """Empty for one of the system's, or for none. Only folders that both machines see are searched, so both agree."""
    found = find(name, (folder for folder in folders if not is_foreign(folder, mounts, locations.study)))
    return locations.stored(found) if found and locations.owner(found) is not Owner.SYSTEM else ""
