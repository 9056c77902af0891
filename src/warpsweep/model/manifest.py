"""What a run used: its files, programs, packages and variables."""

import hashlib
import json

from pydantic import BaseModel

# Within a sentence of `unwatched`.
NO_WARM_UP = "no warm-up run"


class Manifest(BaseModel, frozen=True):
    """A run names several, so that what many points share is stored once.

    A path inside the study folder is relative, and one inside warpsweep's Python environment starts with {prefix}.
    """

    # The identity of each file. It is empty for a file that was looked for, and did not exist.
    files: dict[str, str] = {}
    # For each folder under `files` or `depends`, the identity of all that lies in linked folders below it.
    linked: dict[str, str] = {}
    # For each folder that the run listed, the suffixes of which it read every file. One more such file is a change.
    listed: dict[str, tuple[str, ...]] = {}
    # For each folder and wildcard, the names that it matched. After "*/" they are subfolders. One more is a change.
    matched: dict[str, dict[str, tuple[str, ...]]] = {}
    # What each name stood for on the PATH that the study was started with.
    programs: dict[str, str] = {}
    # For each site-packages folder, the version of each package that was loaded from it.
    packages: dict[str, dict[str, str]] = {}
    # The value that each had where the study was started, or its hash. None is unset.
    variables: dict[str, str | None] = {}
    # Any other variable that matches one of these was unset, or is among `overridden`.
    variable_patterns: tuple[str, ...] = ()
    # The point sets these itself.
    overridden: tuple[str, ...] = ()
    # Files that the run wrote, and so are no input of any run. A folder ends with a slash.
    written: tuple[str, ...] = ()
    # Those among `files` that the run has probably written. Deleting one is no change.
    created: tuple[str, ...] = ()
    # What a Slurm node had mounted at these folders. A machine that has something else there cannot judge their files.
    mounts: dict[str, str] = {}
    # The system's own files and what only the node has, by a readable name. They never make a point stale.
    recorded: dict[str, str] = {}
    # Sentences on what could not be watched.
    unwatched: tuple[str, ...] = ()

    @property
    def id(self) -> str:
        """Empty fields are left out, so that a new field leaves the ids of stored manifests alone."""
        content = {name: value for name, value in vars(self).items() if value}
        return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:16]


class Origin(BaseModel, frozen=True):
    """Where a study was started. A job records against this, since a later plan cannot know a node's environment."""

    host: str = ""
    path: tuple[str, ...] = ()
    # As in a manifest. Secrets are left out.
    variables: dict[str, str] = {}
    config: str = ""
