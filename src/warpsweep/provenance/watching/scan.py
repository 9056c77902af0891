"""Finds what a command will use from its words, its sources and its libraries. The program itself is left alone."""

import glob
import os
import re
import subprocess
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import islice, pairwise

from warpsweep.provenance import files, packages, programs
from warpsweep.provenance.file_use import Command, FileUse
from warpsweep.provenance.locations import Locations, Owner
from warpsweep.provenance.watching import imports
from warpsweep.provenance.watching.listener import absolute, stamp_of

_SHELL_WORD = re.compile(r""">|(?:"[^"]*"|'[^']*'|\$\(\w+\)|[^\s;|&()<>"'`])+""")
# A star in arithmetic or as the default of a `case` is no file pattern, and would match the whole folder.
_ARITHMETIC = re.compile(r"\(\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)\)")
_TIMES = re.compile(r"(?<![/.])\*(?![/.])")
_DEFAULT_CASE = re.compile(r"(?:^|;;|\|)[ \t]*\*[ \t]*\)", re.MULTILINE)
_VARIABLE = re.compile(r"\$(?:\{(\w+)\}|\((\w+)\)|(\w+))")
_LITERAL = re.compile(r"""(?=["'<]([\w./~+-]{1,200})["'>])""")
_PROGRAM = re.compile(r"[A-Za-z_][\w.+-]*")
_PYTHON = re.compile(r"(python|pypy)[\d.t]*")
_SHELL_LIKE = re.compile(r"(\.(sh|bash|mk)|/(GNUm|M|m)akefile)$")
_MOST_FILES = 5000
_PATIENCE_S = 10


class Scan:
    """Make it before the commands start, and call `finish` once they have ended."""

    def __init__(self, commands: Iterable[Command], locations: Locations) -> None:
        searches = [_Search(command, locations) for command in commands]
        self._executed = {path for search in searches for path in search.executed}
        self._loaded = {path for search in searches for path in search.loaded} | self._executed
        self._redirected = {path for search in searches for path in search.redirected}
        self._listed = {path for search in searches for path in search.listed}
        named = {path for search in searches for path in search.named}
        self._stamps = {path: stamp_of(path) for path in named | self._loaded | self._redirected}

    def finish(self) -> FileUse:
        changed = {path for path, stamp in self._stamps.items() if stamp_of(path) != stamp}
        existing = set(filter(os.path.isfile, self._stamps))
        written = {path for path in changed & existing if path in self._redirected or not self._stamps[path]}
        read = existing - written - (self._redirected - self._loaded)
        return FileUse(
            read=read,
            executed=self._executed & read,
            listed=self._listed,
            written=written,
            edited=changed & read & self._loaded,
            undecided=changed & read - self._loaded,
        )


class _Search:
    def __init__(self, command: Command, locations: Locations) -> None:
        self._command = command
        self._locations = locations
        self._variables = {**command.variables, "PWD": command.cwd}
        self._path = [] if command.in_container else command.search_path
        self._folders = {command.cwd}
        # Each module's name, with the folder of the file that imports it.
        self._modules: list[tuple[str, str]] = []
        self._script_folders: list[str] = []
        self._visited: set[str] = set()
        # These need not exist.
        self.named: set[str] = set()
        self.redirected: set[str] = set()
        self.listed: set[str] = set()
        self.executed: set[str] = set()
        self.loaded: set[str] = set()
        self._words(command.argv, command.cwd)
        self._words(re.split("[: ]", self._variables.get("LD_PRELOAD", "")), command.cwd)
        self._imports()

    def _script(self, text: str, folder: str) -> None:
        def value(match: re.Match[str]) -> str:
            return self._variables.get(match[match.lastindex or 0], match[0])

        words = []
        code = _DEFAULT_CASE.sub(";", re.sub(r"(?m)(^|\s)#.*", "", text))
        for quoted in _SHELL_WORD.findall(_ARITHMETIC.sub(lambda found: _TIMES.sub(" ", found[0]), code)):
            words.append(word := _VARIABLE.sub(value, re.sub(r""""([^"]*)"|'([^']*)'""", r"\1\2", quoted)))
            if (name := word.partition("=")[0]).isidentifier() and "=" in word:
                self._variables[name] = word.partition("=")[2]
                self._path = self._path if name != "PATH" else Command((), self._variables, folder).search_path
        self._modules += [(module, folder) for module in imports.imported_in(text)]
        self._words(words, folder)

    def _words(self, words: Sequence[str], folder: str) -> None:
        for previous, word in pairwise(["", *words]):
            if not word or "\0" in word:
                continue
            if previous in ("cd", "-C"):
                self._folders.add(folder := self._absolute(word, folder))
                self._makefiles(folder, words)
            elif previous in (">", "-o", "tee"):
                self.redirected.add(self._absolute(word, folder))
            elif re.fullmatch("-[a-z]*c", previous) and not os.path.isfile(self._absolute(word, folder)):
                self._script(word, folder)
                self._literals(_literals_in(word), folder)
            else:
                if previous == "-m":
                    self._modules.append((f"{word}.__main__", folder))
                self._word(word, folder)
        self._makefiles(folder, words)

    def _makefiles(self, folder: str, words: Sequence[str]) -> None:
        for name in ("GNUmakefile", "makefile", "Makefile") if "make" in words else ():
            self._file(f"{folder}/{name}", self.loaded)

    def _word(self, word: str, folder: str) -> None:
        if _PROGRAM.fullmatch(word) and (program := programs.find(word, self._path)):
            self._file(program, self.executed)
        if word.startswith("-I"):
            self._folders.add(self._absolute(word[2:], folder))
        for part in {word, word.rpartition("=")[2], word.partition("::")[0], word.lstrip("@")}:
            path = self._absolute(part, folder)
            # A script may name its neighbour through a variable that only the shell can work out.
            beside = [f"{other}/{os.path.basename(part)}" for other in self._folders if "$" in part or part[:1] == "/"]
            matches = islice(glob.iglob(part, root_dir=folder), _MOST_FILES) if "*" in part else ()
            self.listed.update(_listed_for(part, folder))
            self._file(
                path, self.executed if "/" in part and files.start_of(path) and files.is_code(path) else self.named
            )
            for other in [*filter(files.is_source_by_name, beside), *(absolute(folder, match) for match in matches)]:
                self._file(other, self.named)
            if path.endswith(".py") and os.path.isfile(path):
                self._script_folders.append(os.path.dirname(os.path.realpath(path)))

    def _absolute(self, word: str, folder: str) -> str:
        return absolute(folder, re.sub("^~(?=/|$)", lambda _: self._variables.get("HOME", "~"), word))

    def _file(self, path: str, among: set[str]) -> None:
        owner = self._locations.owner(path)
        is_of_the_image = self._command.in_container and owner is Owner.SYSTEM
        if owner is Owner.NOBODY or is_of_the_image or len(self._visited) >= _MOST_FILES:
            return
        among.add(path)
        if path in self._visited or owner is Owner.SYSTEM or not os.path.isfile(path):
            return
        self._visited.add(path)
        start = files.start_of(path)
        if line := re.match(rb"#!(.*)", start):
            self._words(os.fsdecode(line[1]).split(), self._command.cwd)
        if package := packages.package_of(path):
            self.loaded |= package[0].files_of_requirements(package[1])
        elif start.startswith(b"\x7fELF") or re.search(r"\.so(\.\d+)*$", path):
            library_path = self._variables.get("LD_LIBRARY_PATH", "")
            is_of_the_host = not self._command.in_container
            self.loaded.update(
                _libraries(path, stamp_of(path), library_path, self._command.cwd) if is_of_the_host else ()
            )
        elif files.is_source(path):
            self._source(path, start)

    def _source(self, path: str, start: bytes) -> None:
        folder = os.path.dirname(path)
        if _SHELL_LIKE.search(path) or re.match(rb"#!.*sh\b", start):
            self._folders.add(folder)
            self._script(files.text_of(path), self._command.cwd if start else folder)
            if not start and folder != self._command.cwd:
                self._script(files.text_of(path), self._command.cwd)
            return
        modules, literals, adds_to_path = _contents(path, stamp_of(path))
        self._modules += [(module, folder) for module in modules]
        self._script_folders += [folder] if start else []
        if adds_to_path:
            bases = (folder, os.path.dirname(folder), self._command.cwd)
            added = (self._absolute(literal, base) for base in bases for literal in (".", *literals))
            self._script_folders += filter(os.path.isdir, added)
        self._literals(literals, folder)

    def _literals(self, literals: Iterable[str], folder: str) -> None:
        bases = {folder, *self._folders}
        for path in {self._absolute(literal, base) for literal in literals for base in bases}:
            self._file(path, self.named)

    def _imports(self) -> None:
        done = set()
        while self._modules:
            module, importer = self._modules.pop()
            if (key := (module, importer if module[0] == "." else "")) not in done:
                done.add(key)
                for path in imports.files_of(module, self._roots(), importer):
                    self._file(path, self.loaded)

    def _roots(self) -> list[str]:
        given = [self._absolute(part, self._command.cwd) for part in self._variables.get("PYTHONPATH", "").split(":")]
        pythons = (path for path in sorted(self.executed) if _PYTHON.fullmatch(os.path.basename(path)))
        sites = [site for python in pythons for site in _sites_of(python, self._variables.get("HOME", ""))]
        added = [folder for site in sites for folder in packages.site_folder(site).added_folders]
        return list(dict.fromkeys([*self._script_folders, *given, *sorted(self._folders), *sites, *added]))


@lru_cache(maxsize=64)
def _sites_of(python: str, home: str) -> list[str]:
    scripts = os.path.dirname(python)
    if os.path.exists(f"{scripts}/../pyvenv.cfg"):
        return packages.sites_beside(scripts)
    others = [f"{home}/.local/bin", *(["/usr/local/bin"] if scripts in ("/usr/bin", "/bin") else [])]
    version = re.sub(r"[^\d.]", "", os.path.basename(os.path.realpath(python)))
    own = [site for other in others for site in packages.sites_beside(other) if f"/python{version}/" in site]
    return own + packages.sites_beside(scripts)


def _listed_for(pattern: str, folder: str) -> Iterator[str]:
    """The folders that a shell lists to expand the pattern."""
    parts = pattern.split("/")
    for depth in (depth for depth, part in enumerate(parts) if "*" in part):
        above = islice(glob.iglob("/".join([*parts[:depth], "."]), root_dir=folder), _MOST_FILES)
        yield from (absolute(folder, path) for path in above)


def _literals_in(text: str) -> frozenset[str]:
    """Those that look like a file's name."""
    return frozenset(found for found in _LITERAL.findall(text) if re.search(r"/|\w\.[A-Za-z]\w{0,11}$", found))


@lru_cache(maxsize=4096)
def _contents(path: str, _stamp: object) -> tuple[set[str], frozenset[str], bool]:
    text = files.text_of(path)
    added = (found for line in re.findall(r"sys\.path.*", text) for found in _LITERAL.findall(line))
    return imports.imported_in(text), _literals_in(text).union(added), "sys.path" in text


@lru_cache(maxsize=256)
def _libraries(program: str, _stamp: object, library_path: str, cwd: str) -> list[str]:
    environment: Mapping[str, str] = {"PATH": os.defpath, "LD_LIBRARY_PATH": library_path}
    try:
        listed = subprocess.run(["ldd", program], env=environment, cwd=cwd, capture_output=True, timeout=_PATIENCE_S)
    except (OSError, subprocess.TimeoutExpired):  # Without ldd, only the program itself is watched.
        return []
    return [
        absolute(cwd, os.fsdecode(path)) for path in re.findall(rb"(?m)^\s*(?:\S+ => )?(.*/.*) \(0x", listed.stdout)
    ]
