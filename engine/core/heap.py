"""Keeps glibc from holding on to freed memory. Other systems give it back by themselves.

These settings are for a whole process, so the program makes them, and `import estlab` does not.
"""

import ctypes
import sys

# Python does not offer these two constants, which come from glibc's malloc.h and Linux's prctl.h.
_M_ARENA_MAX = -8
_PR_SET_THP_DISABLE = 41


def share_one_heap() -> None:
    """Let each thread reuse what the others have freed. Call this before any thread starts."""
    _ask_glibc("mallopt", _M_ARENA_MAX, 1)


def keep_the_heap_trimmable() -> None:
    """Prepare for `trim_the_heap`. Call this before any thread starts."""
    share_one_heap()  # A thread's own heap keeps up to 60 MB past a trim.
    _ask_glibc("prctl", _PR_SET_THP_DISABLE, 1, 0, 0, 0)  # Huge pages would fill the trimmed gaps again.


def trim_the_heap() -> None:
    """Give freed memory back to the system. After a run it can come to hundreds of megabytes."""
    _ask_glibc("malloc_trim", 0)


def _ask_glibc(name: str, *arguments: int) -> None:
    """Call a function of glibc, if there is one."""
    function = getattr(ctypes.CDLL(None), name, None) if sys.platform == "linux" else None
    if function:
        function(*arguments)
