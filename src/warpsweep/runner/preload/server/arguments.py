"""sys.argv, which a parent lacks and each fork fills."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from .process import is_called_by_user


class Arguments(list):  # type: ignore[type-arg]
    """A module may keep sys.argv under a name of its own, so each fork fills the same list."""

    def __reduce__(self) -> tuple[Any, ...]:
        """multiprocessing sends it to the processes that it spawns, which lack this class."""
        return list, (list(self),)


class WatchedArguments(Arguments):
    """Notes when one of the user's modules looks at the arguments, which no parent has."""

    was_read = False

    def _note(self) -> None:
        WatchedArguments.was_read |= is_called_by_user()

    def __getitem__(self, index: Any) -> Any:
        if index != 0:
            self._note()
        return super().__getitem__(index)

    def __iter__(self) -> Iterator[str]:
        self._note()
        return super().__iter__()

    def __len__(self) -> int:
        self._note()
        return super().__len__()

    def __contains__(self, word: object) -> bool:
        self._note()
        return super().__contains__(word)
