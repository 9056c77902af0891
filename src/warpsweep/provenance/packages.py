"""Which installed Python package a file belongs to, and its version. Nothing is imported to find out."""

import hashlib
import os
import re
import sys
from collections import defaultdict
from functools import cached_property, lru_cache
from importlib.metadata import PathDistribution
from pathlib import Path

from warpsweep.provenance.files import text_of

_IN_SITE = re.compile(r"(.*/(?:site|dist)-packages)/(.+)")
_STANDARD_LIBRARY = re.compile(r"(.*/lib(?:64)?/python\d\.\d+t?)/")
_METADATA = re.compile(r"([^-]+)-([^-]+)(?:-py[\d.]+)?\.(?:dist|egg)-info")
# Python reads these at every start, or to list what is installed, whether or not the package is used.
_BOOKKEEPING = re.compile(
    r"[^/]*\.(pth|egg-link)$|[^/]*\.(dist|egg)-info(/|$)|__editable__|_distutils_hack/|_virtualenv\."
)
_TOP_LEVEL = re.compile(r"^[^/,\n]+", re.MULTILINE)
_SCRIPTS = "../../../bin/"


def _normalized(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


class SiteFolder:
    """A site-packages folder, as it was when first asked."""

    def __init__(self, path: str) -> None:
        self.path = path
        names = sorted(os.listdir(path)) if os.path.isdir(path) and os.access(path, os.R_OK) else []
        self._metadata = {_normalized(match[1]): match for match in map(_METADATA.fullmatch, names) if match}
        self._listing = lru_cache(maxsize=32)(self._read_listing)
        self.package_of = lru_cache(maxsize=2**14)(self._package_of)
        self.version = lru_cache(maxsize=None)(self._version)
        self.is_editable = lru_cache(maxsize=None)(self._is_editable)
        self.files_of_requirements = lru_cache(maxsize=None)(self._files_of_requirements)

    def _version(self, package: str) -> str | None:
        """A package that was installed from a folder or from git can change under one version, so its files count."""
        if (match := self._metadata.get(package)) is None:
            return None
        if not self._read(package, "direct_url.json"):
            return match[2]
        lines = (line for line in self._listing(package).splitlines() if not re.search(r"^\.\.|-info/|\.pyc,", line))
        return f"{match[2]} #{hashlib.sha256(''.join(sorted(lines)).encode()).hexdigest()[:8]}"

    def _is_editable(self, package: str) -> bool:
        return re.search(r'"editable":\s*true', self._read(package, "direct_url.json")) is not None

    def _package_of(self, relative: str) -> str | None:
        top = relative.partition("/")[0]
        candidates = self._by_top_level.get(top) or self._by_top_level.get(top.partition(".")[0], [])
        if len(candidates) == 1 and top != "..":
            return candidates[0]
        return next((package for package in candidates if f"\n{relative}," in self._listing(package)), None)

    def _files_of_requirements(self, package: str) -> set[str]:
        """One file for each package that `package` needs, at any depth."""
        found, waiting = {package}, [package]
        while waiting:
            distribution = PathDistribution(Path(self.path, self._metadata[waiting.pop()][0]))
            required = (line for line in distribution.requires or () if not re.search(r"\bextra\s*==", line))
            names = {_normalized(re.split(r"[^\w.-]", line)[0]) for line in required} & self._metadata.keys() - found
            found |= names
            waiting += names
        listed = (re.findall(r"^(\w[^,]*\.(?:py|so[.\d]*)),", self._listing(name), re.MULTILINE) for name in found)
        return {f"{self.path}/{files[-1]}" for files in listed if files}

    @cached_property
    def _by_top_level(self) -> dict[str, list[str]]:
        packages = defaultdict(list)
        for package, match in self._metadata.items():
            listed = self._listing(package).strip() or self._read(package, "top_level.txt") or match[1]
            for top in set(_TOP_LEVEL.findall(listed)):
                packages[top].append(package)
        return packages

    @cached_property
    def added_folders(self) -> list[str]:
        """Where editable installs have their source: in .pth files, or in the finders that setuptools writes."""
        site = Path(self.path)
        lines = (line.strip() for file in sorted(site.glob("*.pth")) for line in text_of(str(file)).splitlines())
        folders = [os.path.join(self.path, line) for line in lines if line and not line.startswith(("#", "import"))]
        finders = (text_of(str(file)) for file in site.glob("__editable__*_finder.py"))
        return folders + [os.path.dirname(path) for text in finders for path in re.findall(r": '(/[^']+)'", text)]

    def _read_listing(self, package: str) -> str:
        return "\n" + self._read(package, "RECORD")

    def _read(self, package: str, name: str) -> str:
        return text_of(f"{self.path}/{self._metadata[package][0]}/{name}")


def site_folder(path: str) -> SiteFolder:
    """Installing or removing a package changes the folder's time."""
    return _site_folder(path, os.stat(path).st_mtime_ns if os.path.isdir(path) else 0)


@lru_cache(maxsize=32)
def _site_folder(path: str, _changed_at: int) -> SiteFolder:
    return SiteFolder(path)


def package_of(path: str) -> tuple[SiteFolder, str] | None:
    """Also for a package's commands in bin/, whose first line differs from one environment to the next."""
    folder, name = os.path.split(path)
    if match := _IN_SITE.fullmatch(path):
        places = [(_real(match[1]), match[2])]
    else:
        places = [(site, _SCRIPTS + name) for site in sites_beside(folder)] if folder.endswith("/bin") else []
    sites = ((site_folder(site), relative) for site, relative in places)
    return next(((site, package) for site, relative in sites if (package := site.package_of(relative))), None)


def is_part_of_python(path: str) -> bool:
    """The standard library goes with the interpreter, which is watched."""
    if match := _IN_SITE.fullmatch(path):
        return _BOOKKEEPING.match(match[2]) is not None
    return bool((match := _STANDARD_LIBRARY.match(path)) and _has_standard_library(match[1]))


_real = lru_cache(maxsize=64)(os.path.realpath)


@lru_cache(maxsize=64)
def sites_beside(scripts: str) -> list[str]:
    """The site-packages folders of the environment that has this bin/."""
    return [os.path.realpath(site) for site in sorted(Path(scripts).parent.glob("lib/python*/*-packages"))]


@lru_cache(maxsize=64)
def _has_standard_library(folder: str) -> bool:
    return os.path.isfile(f"{folder}/os.py")


def installed_packages() -> list[str]:
    """The names and versions of all that this Python can import, without opening any."""
    return sorted({found.name for folder in sys.path for found in Path(folder).glob("*.dist-info")})
