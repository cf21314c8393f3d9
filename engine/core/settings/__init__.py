"""A lab's settings are declared once. Its form, checks, files and reference all come from that."""

from estlab.engine.core.settings.control import MAX_LIST, Control, FileName, Setting, did_you_mean, spell
from estlab.engine.core.settings.model import MAX_EDITS, Edit, Settings

__all__ = [
    "MAX_EDITS",
    "MAX_LIST",
    "Control",
    "Edit",
    "FileName",
    "Setting",
    "Settings",
    "did_you_mean",
    "spell",
]
