"""Starts a process for work that may crash or never end."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable
from multiprocessing.process import BaseProcess
from types import ModuleType
from typing import Any

_ONE_AT_A_TIME = threading.Lock()


def start_process(target: Callable[..., None], *arguments: Any) -> tuple[BaseProcess, Any]:
    """Call target(pipe, *arguments) in a new process. Return that process, and the pipe's other end."""
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=target, args=(theirs, *arguments), daemon=True)
    # A new process first runs the main module again. That may be a user's script, so it is kept out of sight.
    with _ONE_AT_A_TIME:
        main = sys.modules["__main__"]
        sys.modules["__main__"] = ModuleType("__main__")
        try:
            process.start()
        finally:
            sys.modules["__main__"] = main
    theirs.close()
    return process, ours


def leave_ending_to_parent() -> None:
    """Make this new process ignore Ctrl+C, after which its parent ends it, and never outlive that parent."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """Wait until the parent process has ended, and then end this one, even in the middle of a run."""
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(0)
