"""Starts a process for work that may crash or never end."""

import multiprocessing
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
