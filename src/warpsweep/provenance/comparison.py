"""Names what differs between the manifests of two sets of runs."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from warpsweep.model.manifest import Manifest

_UNSET = "unset"


def differences(a: Iterable[Manifest], b: Iterable[Manifest], *, with_recorded: bool = True) -> list[str]:
    """Phrases such as "lib.py" or "package torch (2.7.0, then 2.8.0)". What only one side used is no difference."""
    first, second = list(a), list(b)
    written = {path for manifest in first + second for path in manifest.written}
    old_files, new_files = _files(first), _files(second)
    found = [path for path in old_files.keys() & new_files.keys() - written if old_files[path] != new_files[path]]
    variables = {name for manifest in first + second for name in manifest.variables}
    old, new = _values(first, variables, with_recorded), _values(second, variables, with_recorded)
    return sorted(found) + [
        f"{name} ({' or '.join(sorted(old[name]))}, then {' or '.join(sorted(new[name]))})"
        for name in sorted(old.keys() & new.keys())
        if old[name] != new[name]
    ]


def _files(manifests: Sequence[Manifest]) -> dict[str, set[str]]:
    files = defaultdict(set)
    for manifest in manifests:
        for path, identity in manifest.files.items():
            # A hash may be followed by the size and time, which a `touch` changes.
            files[path].add(identity.partition(" ")[0])
        for folder, identity in manifest.linked.items():
            files[f"a linked folder in {folder}"].add(identity)
        for folder, wildcards in manifest.matched.items():
            for wildcard, names in wildcards.items():
                files[f"what {os.path.normpath(f'{folder}/{wildcard}')} matches"].add("/".join(names))
        for folder, suffixes in manifest.listed.items():
            inside = (path for path in manifest.files if (os.path.dirname(path) or ".") == folder)
            read = sorted(path for path in inside if manifest.files[path] and os.path.splitext(path)[1] in suffixes)
            files[f"the {' and '.join(f'*{suffix}' for suffix in suffixes)} files in {folder}"].add("\0".join(read))
    return files


def _values(manifests: Sequence[Manifest], variables: set[str], with_recorded: bool) -> dict[str, set[str]]:
    values = defaultdict(set)
    for manifest in manifests:
        watched = {name for name in variables if any(re.fullmatch(p, name) for p in manifest.variable_patterns)}
        known = dict.fromkeys(watched.difference(manifest.overridden)) | manifest.variables
        named = {f"variable {name}": _UNSET if value is None else value for name, value in known.items()}
        named |= {f"program {name}": path or "the system's" for name, path in manifest.programs.items()}
        named |= {f"package {name}": version for site in manifest.packages.values() for name, version in site.items()}
        for name, value in (named | (manifest.recorded if with_recorded else {})).items():
            values[name].add(value)
    return values
