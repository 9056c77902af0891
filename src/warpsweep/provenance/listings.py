"""Works out which files a step would also have read, had they been in the folders that it listed.

Python and make list folders for their own ends. So a new source counts only where the user has written a wildcard.
"""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from functools import cached_property, lru_cache
from itertools import islice

from warpsweep.provenance import files
from warpsweep.provenance.file_use import FileUse
from warpsweep.provenance.watching.listener import stamp_of

# For each folder and wildcard, the names that it has found.
Matched = dict[str, dict[str, tuple[str, ...]]]
# Before a wildcard, it stands for any depth of subfolders. The names are then those of the subfolders.
BELOW = "*/"

# The last folder, if any, and the pattern for a file's name.
_WILDCARD = re.compile(r"(?<![\w.*?+$-])(?:([\w.*?+$-]*)/)?([\w.?+-]{0,64}\*[\w*?+-]{0,64}\.)(\w+|\{[\w,]+\}|\[\w+\])")
_RECURSIVE = re.compile(r"\bfind\b|\*/|walk|rglob|rwildcard|(?i:recurs)")
_EXCLUDES = re.compile(r"filter-out|-not |! -|-prune|grep -v|REMOVE_ITEM|EXCLUDE")
_SCRIPT = re.compile(r"(?i)(\.(bash|cmake|jl|lua|mk|pl|py|r|rb|sh)|/(gnu)?makefile[^/]*|/cmakelists\.txt)$")
_COMPILERS_INPUT = re.compile(r"(?i)\.(c|cc|cpp|cu|cxx|f|f\d\d|hip)$")
# A new header matters only once a source includes it, and that source has then changed.
_HEADER = re.compile(r"\.(cuh|h|hh|hpp|hxx)$")
_NO_DATA = re.compile(r"(?i)readme|licen[cs]e|notes|todo|#.*#|.*~")
# An unrelated tree may be huge, and is looked at before and after every run.
_MOST_WALKED = 100


class Script:
    """What a command's or a script's text says about how it looks for files."""

    def __init__(self, text: str) -> None:
        self.wildcards = {
            (folder, stem + suffix)
            for folder, stem, suffixes in (_WILDCARD.findall(text) if "*" in text else ())
            for suffix in (suffixes[1:-1] if suffixes[0] == "[" else suffixes.strip("{}").split(","))
        }
        self.is_recursive = _RECURSIVE.search(text) is not None
        self.excludes_some = _EXCLUDES.search(text) is not None


def scripts_among(paths: Iterable[str]) -> list[Script]:
    scripts = (path for path in paths if _SCRIPT.search(path) or files.start_of(path).startswith(b"#!"))
    return [_script_in(path, stamp_of(path)) for path in scripts]


@lru_cache(maxsize=4096)
def _script_in(path: str, _stamp: object) -> Script:
    return Script(re.sub(r"(?m)^\s*#.*", "", files.text_of(path)))


class Listings:
    def __init__(self, seen: FileUse, scripts: Sequence[Script], working_folders: Collection[str]) -> None:
        self._seen = seen
        self._scripts = scripts
        self._working_folders = working_folders

    @cached_property
    def _of_code(self) -> set[str]:
        return {*self._working_folders, *map(os.path.dirname, filter(files.is_source_by_name, self._seen.read))}

    def _is_listed(self, folder: str) -> bool:
        return folder in self._seen.listed or os.path.realpath(folder) in self._seen.listed

    def of_sources(self, inputs: Collection[str]) -> Matched:
        """The wildcards by which these files were found."""
        found: Matched = defaultdict(dict)
        used = {*inputs, *self._seen.written}
        for script in (script for script in self._scripts if script.wildcards):
            fruitless = []
            for folder in filter(self._is_listed, sorted(set(map(os.path.dirname, inputs)))):
                for wildcard in _wildcards_for(folder, script):
                    names = names_in(folder, wildcard)
                    read = [name for name in names if f"{folder}/{name}" in used]
                    is_input = any(f"{folder}/{name}" in inputs for name in names)
                    if is_input and (len(read) == len(names) or script.excludes_some):
                        found[folder][wildcard] = names
                    elif not names and _COMPILERS_INPUT.search(wildcard):
                        fruitless.append((folder, wildcard))
            # As for the first .cu file beside those that `*.c *.cu` has found.
            for folder, wildcard in (pair for pair in fruitless if pair[0] in found):
                found[folder][wildcard] = ()
        if any(script.is_recursive and script.wildcards for script in self._scripts):
            direct = [(folder, wildcard) for folder in found for wildcard in found[folder]]
            for folder, wildcard in direct:
                for walked in self._listed_upwards(folder):
                    if all(self._is_listed(f"{walked}/{name}") for name in subfolders_of(walked)):
                        found[walked][BELOW + wildcard] = subfolders_of(walked)
        return dict(found)

    def suffixes_read_whole(self, data: Collection[str], command: str) -> dict[str, tuple[str, ...]]:
        """For each listed folder, the suffixes of which every file was read."""
        read, found = set(data), dict[str, tuple[str, ...]]()
        of_outputs = set(map(os.path.dirname, self._seen.written))
        for folder, suffix in sorted(set(map(_folder_and_suffix, data))):
            is_named = bool(suffix) and f"*{suffix}" in command
            is_watched = folder not in of_outputs and (is_named or folder not in self._of_code)
            if is_watched and self._is_listed(folder) and read.issuperset(data_in(folder, suffix)):
                found[folder] = (*found.get(folder, ()), suffix)
        return found

    def of_data_subfolders(self, data: Collection[str], read_whole: dict[str, tuple[str, ...]]) -> Matched:
        """Where a listed folder has no subfolder with such data that was passed over, a new one would be read too."""
        if not (data or read_whole):
            return {}
        kinds = set(map(_folder_and_suffix, data))
        entered = {above for folder in set(map(os.path.dirname, self._seen.read)) for above in _upwards(folder)}
        of_outputs = {above for path in self._seen.written for above in _upwards(os.path.dirname(path))}
        candidates = {(above, suffix) for folder, suffix in kinds for above in _upwards(os.path.dirname(folder))}
        for folder, suffixes in read_whole.items():
            candidates.update((folder, suffix) for suffix in suffixes if not self._looks_no_deeper(suffix))
        found: Matched = defaultdict(dict)
        for folder, suffix in sorted(candidates):
            if folder in self._of_code or folder in of_outputs or not self._is_listed(folder):
                continue
            names = subfolders_of(folder)
            others = (path for name in names if (path := f"{folder}/{name}") not in entered)
            if not any(first_below(path, f"*{suffix}") for path in others if not self._is_listed(path)):
                found[folder][f"{BELOW}*{suffix}"] = names
        return dict(found)

    def _looks_no_deeper(self, suffix: str) -> bool:
        naming = [script for script in self._scripts if any(name == f"*{suffix}" for _, name in script.wildcards)]
        return bool(naming) and not any(script.is_recursive for script in naming)

    def _listed_upwards(self, folder: str) -> Iterator[str]:
        for above in _upwards(folder):
            if not self._is_listed(above):
                return
            yield above


def _wildcards_for(folder: str, script: Script) -> list[str]:
    """A folder that is written as a variable may be any."""
    fitting = (
        wildcard
        for named, wildcard in script.wildcards
        if named in ("", ".", "..") or "$" in named or fnmatchcase(os.path.basename(folder), named)
    )
    return sorted({wildcard for wildcard in fitting if not _HEADER.search(wildcard)})


def _folder_and_suffix(path: str) -> tuple[str, str]:
    return os.path.dirname(path), os.path.splitext(path)[1]


def _upwards(folder: str) -> Iterator[str]:
    while folder != "/":
        yield folder
        folder = os.path.dirname(folder)


def _visible(folder: str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return sorted((entry for entry in entries if entry.name[0] != "."), key=lambda entry: entry.name)
    except OSError:  # It has gone, and so have the files that were read in it.
        return []


def _matches(name: str, wildcard: str) -> bool:
    """A lone star stands for the files without a suffix."""
    return "." not in name and not _NO_DATA.fullmatch(name) if wildcard == "*" else fnmatchcase(name, wildcard)


def names_in(folder: str, wildcard: str) -> tuple[str, ...]:
    return tuple(entry.name for entry in _visible(folder) if _matches(entry.name, wildcard) and os.path.isfile(entry))


def data_in(folder: str, suffix: str) -> list[str]:
    return [f"{folder}/{name}" for name in names_in(folder, f"*{suffix}")]


def subfolders_of(folder: str) -> tuple[str, ...]:
    return tuple(entry.name for entry in _visible(folder) if os.path.isdir(entry) and entry.name != "__pycache__")


def first_below(folder: str, wildcard: str) -> str | None:
    """A file that the wildcard matches, at any depth."""
    for parent, subfolders, names in islice(os.walk(folder), _MOST_WALKED):
        subfolders[:] = sorted(name for name in subfolders if name[0] != ".")
        if name := min((name for name in names if name[0] != "." and _matches(name, wildcard)), default=None):
            return f"{parent}/{name}"
    return None


def added_since(folder: str, wildcard: str, known: Collection[str]) -> list[str]:
    """The new files that the wildcard matches. One stands for each new subfolder."""
    if not wildcard.startswith(BELOW):
        return [f"{folder}/{name}" for name in sorted(set(names_in(folder, wildcard)).difference(known))]
    new = sorted(set(subfolders_of(folder)).difference(known))
    return list(filter(None, (first_below(f"{folder}/{name}", wildcard.removeprefix(BELOW)) for name in new)))
