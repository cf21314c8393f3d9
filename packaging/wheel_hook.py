"""Adds estlab/__init__.py and estlab/py.typed to a wheel. pyproject.toml names this hook."""

from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class PackageRoot(BuildHookInterface):  # type: ignore[type-arg]  # Its parameters differ by release.
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        # An editable install runs the checkout's own estlab.py, which a copy would hide.
        if version != "editable":
            build_data["force_include"]["estlab.py"] = "__init__.py"  # pyproject.toml adds the folder.
            build_data["force_include"]["packaging/py.typed"] = "py.typed"  # Type checkers look for it.
