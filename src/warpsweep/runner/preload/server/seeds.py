"""Gives each fork the random numbers that a fresh process would have: new ones, unless a module has set a seed."""

from __future__ import annotations

import copy
import random
import sys
from collections.abc import Iterable
from typing import Any

# A seed that torch draws by itself has 64 bits, so a smaller one was probably set by hand.
_LARGEST_TYPED_SEED = 2**40


class Seeds:
    """Make it before the imports, and call `end_imports` after them."""

    def __init__(self) -> None:
        self._is_importing = True
        self._global: random.Random = random.random.__self__  # type: ignore[attr-defined]
        self._global_state = self._global.getstate()
        self._unseeded = {id(self._global): self._global}
        # What the system has given, from which NumPy seeds a generator that got no seed.
        self._entropy: set[int] = set()
        seed, setstate, draw = random.Random.seed, random.Random.setstate, random.SystemRandom.getrandbits
        self._originals = (seed, setstate, draw)

        def noted_seed(generator: random.Random, a: Any = None, version: int = 2) -> None:
            if self._is_importing:
                self._unseeded.pop(id(generator), None)
                self._unseeded.update({id(generator): generator} if a is None else {})
            seed(generator, a, version)

        def noted_setstate(generator: random.Random, state: Any) -> None:
            if self._is_importing:
                self._unseeded.pop(id(generator), None)
            setstate(generator, state)

        def noted_draw(source: random.SystemRandom, k: int) -> int:
            bits = draw(source, k)
            if self._is_importing:
                self._entropy.add(bits)
            return bits

        self._put(noted_seed, noted_setstate, noted_draw)

    def _put(self, seed: Any, setstate: Any, draw: Any) -> None:
        random.Random.seed, random.Random.setstate = seed, setstate  # type: ignore[method-assign]
        random.SystemRandom.getrandbits = draw  # type: ignore[method-assign]
        random.seed, random.setstate = self._global.seed, self._global.setstate

    def end_imports(self, objects: Iterable[Any]) -> None:
        """`objects` are all that the garbage collector knows."""
        self._is_importing = False
        self._put(*self._originals)
        # A library may seed it for a moment, and then put its state back.
        if self._global.getstate() == self._global_state:
            self._unseeded[id(self._global)] = self._global
        self._global_state = self._global.getstate()
        kind = getattr(sys.modules.get("numpy.random"), "BitGenerator", ())
        generators = (found for found in objects if issubclass(type(found), kind))
        self._of_numpy = list(filter(self._is_unseeded, generators))

    def _is_unseeded(self, bits: Any) -> bool:
        """One that has left its first state may have been given another."""
        entropy = getattr(sequence := getattr(bits, "_seed_seq", None), "entropy", None)
        if not (isinstance(entropy, int) and entropy in self._entropy and type(bits).__module__.startswith("numpy.")):
            return False
        return bool(copy.deepcopy(bits).random_raw() == type(bits)(sequence).random_raw())

    def renew(self) -> None:
        """In a fork."""
        # Python seeds this one anew at every fork.
        self._global.setstate(self._global_state)
        for generator in self._unseeded.values():
            generator.seed()
        for bits in self._of_numpy:
            type(bits).__init__(bits)
        if torch := sys.modules.get("torch"):
            # torch.manual_seed leaves this call for when CUDA starts.
            is_seeded = getattr(getattr(torch.cuda, "_lazy_seed_tracker", None), "manual_seed_all_cb", None)
            if not is_seeded and torch.initial_seed() > _LARGEST_TYPED_SEED:
                torch.default_generator.seed()
