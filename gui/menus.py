"""Turns items into menu entries with keys, and keeps them enabled and checked."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from html import escape

from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMainWindow, QMenu

from estlab.gui.theme import Theme


@dataclass(frozen=True)
class Item:
    name: str  # `Menus.actions` holds its action under this name.
    text: str  # & stands before the letter that chooses it in the open menu.
    keys: str  # Several are separated by "; ".
    act: Callable[[], object]
    enabled: Callable[[], bool] = lambda: True
    checked: Callable[[], bool] | None = None  # Only a switch has it.
    icon: str = ""
    brief: str = ""  # A button shows this in place of the text.


SEPARATOR = None
Menu = list[Item | None]


class Menus:
    """Each item says when it is enabled and checked, so `refresh` cannot miss a case."""

    def __init__(self, window: QMainWindow, theme: Theme, layout: Mapping[str, Menu]) -> None:
        self.actions: dict[str, QAction] = {}
        self.menus: dict[str, QMenu] = {}  # The title is the key.
        self._theme = theme
        self._items: list[Item] = []
        for title, items in layout.items():
            menu = window.menuBar().addMenu(title)
            self.menus[_without_marks(title)] = menu
            window.addAction(menu.menuAction())  # Its keys then work while a slide hides the menu bar.
            for item in items:
                if item is SEPARATOR:
                    menu.addSeparator()
                else:
                    menu.addAction(self._add_action(item, window))

    def refresh(self) -> None:
        for item in self._items:
            action = self.actions[item.name]
            action.setEnabled(item.enabled())
            if item.checked is not None:
                action.setChecked(item.checked())

    def restyle(self) -> None:
        """Draw the icons in the theme's colours."""
        for item in self._items:
            if item.icon:
                self.show_icon(item.name, item.icon)

    def show_icon(self, name: str, icon: str) -> None:
        """Give the action of this name another icon. Setting the same one again would repaint its button."""
        wanted = self._theme.icon(icon)
        if self.actions[name].icon().cacheKey() != wanted.cacheKey():
            self.actions[name].setIcon(wanted)

    def _add_action(self, item: Item, window: QMainWindow) -> QAction:
        action = QAction(item.text, window, checkable=item.checked is not None)
        action.setShortcuts([QKeySequence(key) for key in item.keys.split("; ")])
        main_key, *_ = _keys_of(action)
        action.setToolTip(f"{action.iconText()} ({main_key})")
        action.setIconText(item.brief)
        action.setIconVisibleInMenu(False)
        action.triggered.connect(partial(self._trigger, item))
        self.actions[item.name] = action
        self._items.append(item)
        return action

    def _trigger(self, item: Item) -> None:
        item.act()
        self.refresh()


def all_actions(window: QMainWindow) -> list[QAction]:
    return [action for menu in window.menuBar().findChildren(QMenu) for action in menu.actions()]


def keys_table(window: QMainWindow) -> str:
    """Give every key as HTML, with a table for each menu."""
    sections = []
    for menu in window.menuBar().findChildren(QMenu):
        rows = "".join(_key_row(action) for action in menu.actions() if action.shortcuts())
        sections.append(f"<h3>{_without_marks(menu.title())}</h3><table cellspacing=3>{rows}</table>")
    return "".join(sections)


def _key_row(action: QAction) -> str:
    text = escape(_without_marks(action.text()))
    keys = escape(", ".join(_keys_of(action)))
    return f"<tr><td>{text}&nbsp;</td><td><b>{keys}</b></td></tr>"


def _keys_of(action: QAction) -> list[str]:
    """Give the action's keys as this system writes them."""
    return [key.toString(QKeySequence.SequenceFormat.NativeText) for key in action.shortcuts()]


def _without_marks(text: str) -> str:
    return text.replace("&", "")
