"""Every action, with its menu entry and its keys."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from html import escape

from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMainWindow, QMenu

from estlab.gui.theme import Theme


@dataclass(frozen=True)
class Item:
    name: str
    text: str
    keys: str  # separated by "; "
    act: Callable[[], object]
    enabled: Callable[[], bool] = lambda: True
    checked: Callable[[], bool] | None = None
    icon: str = ""
    brief: str = ""  # on a button


class Menus:
    """Each item says when it is enabled and checked, so `refresh` cannot miss a case."""

    def __init__(self, window: QMainWindow, theme: Theme, layout: dict[str, list[Item | None]]) -> None:
        self._theme = theme
        self._items = [item for items in layout.values() for item in items if item]
        self.actions: dict[str, QAction] = {}
        self.menus: dict[str, QMenu] = {}
        for title, items in layout.items():
            menu = self.menus[title.replace("&", "")] = window.menuBar().addMenu(title)
            window.addAction(menu.menuAction())  # Its keys then work while a slide hides the menu bar.
            for item in items:
                if item is None:
                    menu.addSeparator()
                    continue
                action = self.actions[item.name] = QAction(
                    item.text, window, checkable=item.checked is not None
                )
                action.setShortcuts([QKeySequence(key) for key in item.keys.split("; ")])
                action.setToolTip(f"{action.iconText()} ({_keys_of(action)[0]})")
                action.setIconText(item.brief)
                action.setIconVisibleInMenu(False)
                action.triggered.connect(partial(self._trigger, item))
                menu.addAction(action)

    def _trigger(self, item: Item) -> None:
        item.act()
        self.refresh()

    def refresh(self) -> None:
        for item in self._items:
            self.actions[item.name].setEnabled(item.enabled())
            if item.checked is not None:
                self.actions[item.name].setChecked(item.checked())

    def restyle(self) -> None:
        for item in self._items:
            if item.icon:
                self.show_icon(item.name, item.icon)

    def show_icon(self, name: str, icon: str) -> None:
        wanted = self._theme.icon(icon)
        if self.actions[name].icon().cacheKey() != wanted.cacheKey():
            self.actions[name].setIcon(wanted)


def _keys_of(action: QAction) -> list[str]:
    return [key.toString(QKeySequence.SequenceFormat.NativeText) for key in action.shortcuts()]


def keys_table(window: QMainWindow) -> str:
    """Every key as HTML."""
    sections = []
    for menu in window.menuBar().findChildren(QMenu):
        rows = "".join(
            f"<tr><td>{escape(action.text().replace('&', ''))}&nbsp;</td>"
            f"<td><b>{escape(', '.join(_keys_of(action)))}</b></td></tr>"
            for action in menu.actions()
            if action.shortcuts()
        )
        sections.append(f"<h3>{menu.title().replace('&', '')}</h3><table cellspacing=3>{rows}</table>")
    return "".join(sections)
