"""Tunes the garbage collector, for processes that are ours alone: the command and its servers."""

import atexit
import gc

_OBJECTS_BETWEEN_COLLECTIONS = 50_000


def collect_seldom() -> None:
    """Call before the heavy imports. They make no garbage, and looking for it takes a quarter of their time."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)  # or the interpreter walks every loaded module once more as it exits
