"""Sets Python's garbage collector up for a process that reads a whole study."""

import atexit
import gc

# Records live to the end. At Python's 700, looking through them again and again takes a quarter of the time.
_OBJECTS_BETWEEN_COLLECTIONS = 200_000


def collect_garbage_rarely() -> None:
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    # The system takes the memory back at once, where Python would free each object.
    atexit.register(gc.freeze)
