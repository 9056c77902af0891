"""Turns the dict that a `module` is given back into the text that the user typed.

Snakemake's YAML has read `1.10` as 1.1, `010` as 8 and `OFF` as false, and has dropped the lines that errors name.
"""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from snakemake.common.configfile import load_configfile

from warpsweep.config import document
from warpsweep.config.file import naming
from warpsweep.errors import InputError

# Stands for the path of a config that no file holds as it is.
COMPUTED = Path("the module's config")


@dataclass(frozen=True)
class _Source:
    """A config file, or one of its top-level sections."""

    path: Path
    # As Snakemake has read it, and as typed.
    loaded: Any
    typed: document.Node
    # None for a section that does not stand alone, such as one with an alias for an anchor elsewhere.
    text: str | None


def config_text(given: Mapping[str, Any], files: Sequence[Path], ignored: Sequence[str]) -> tuple[Path, str]:
    """`ignored` has the keys that do not describe the study. `sweeps` is one where --config has made it a selection."""
    sources = [source for path in reversed(files) for source in _sources(path, set(ignored) - {"sweeps"})]
    for source in sources:
        if source.text and _without(source.loaded, ignored) == _without(given, ignored):
            return source.path, source.text
    config = _without(given, ignored)
    if "sweeps" in ignored:
        raise InputError("--config sweeps= has replaced the sweeps of the module's config. Use 'enabled' instead.")
    try:
        as_typed = _as_typed(config, [(source.loaded, source.typed) for source in sources])
        return COMPUTED, yaml.serialize(as_typed, Dumper=yaml.BaseDumper, allow_unicode=True)
    except yaml.representer.RepresenterError as error:
        raise InputError(f"{COMPUTED} holds {error.args[-1]!r}. Give text, numbers, lists and dicts.") from None


def _without(config: Mapping[str, Any], keys: Sequence[str]) -> dict[str, Any]:
    return {key: value for key, value in config.items() if key not in keys}


def _sources(path: Path, left_out: Collection[str]) -> Iterator[_Source]:
    loaded = load_configfile(str(path))
    with naming(path):
        text = document.read_text(path)
        typed = document.parse(text)
    root = yaml.compose(text, Loader=yaml.BaseLoader)
    if root is None or not isinstance(typed, document.Mapping):
        return
    yield _Source(path, loaded, typed, _text_of(root, text, 0, len(text), left_out))
    for key, node in root.value:
        if isinstance(section := loaded.get(key.value), dict):
            own = _text_of(node, text, node.start_mark.index, node.end_mark.index, left_out)
            yield _Source(path, section, typed[key.value], own)


def _text_of(mapping: yaml.Node, text: str, start: int, end: int, left_out: Collection[str]) -> str | None:
    """What is not wanted becomes blank, so that errors name the file's own lines."""
    spans = [(key.start_mark.index, value.end_mark.index) for key, value in mapping.value if key.value in left_out]
    own = text[:end]
    for first, last in [(0, start), *spans]:
        own = own[:first] + re.sub(".", " ", own[first:last]) + own[last:]
    try:
        yaml.compose(own, Loader=yaml.BaseLoader)
    except yaml.YAMLError:
        return None
    return own


def _as_typed(value: Any, sources: Sequence[tuple[Any, Any]]) -> yaml.Node:
    """Each part that a file has at the same place keeps that file's spelling."""
    value = next((typed for loaded, typed in sources if repr(loaded) == repr(value)), value)
    if isinstance(value, Mapping):
        mappings = [(loaded, typed) for loaded, typed in sources if isinstance(loaded, dict)]
        pairs = [
            (
                _as_typed(key, []),
                _as_typed(
                    item, [(loaded[key], typed[key]) for loaded, typed in mappings if key in loaded and key in typed]
                ),
            )
            for key, item in value.items()
        ]
        return yaml.MappingNode(yaml.BaseDumper.DEFAULT_MAPPING_TAG, pairs)
    if isinstance(value, list | tuple | range):
        return yaml.SequenceNode(yaml.BaseDumper.DEFAULT_SEQUENCE_TAG, [_as_typed(item, []) for item in value])
    if isinstance(value, document.Scalar):
        text, is_quoted = str(value), value.quoted
    elif isinstance(value, str | Path):
        text = str(value)
        # As Snakemake's YAML would need it: 100k stays bare, and "010" has quotes.
        is_quoted = yaml.safe_dump(text).startswith(("'", '"'))
    else:
        text, is_quoted = yaml.representer.SafeRepresenter().represent_data(value).value, False
        if not isinstance(text, str):
            raise yaml.representer.RepresenterError(value)
    return yaml.ScalarNode(yaml.BaseDumper.DEFAULT_SCALAR_TAG, text, style='"' if is_quoted else None)
