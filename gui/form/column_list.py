"""A table's columns, each with a tick box, for one role such as the targets."""

from collections.abc import Container

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QListWidget, QListWidgetItem

from estlab.engine.core.settings import Setting

_CHECKED = Qt.CheckState.Checked
_UNCHECKED = Qt.CheckState.Unchecked


class ColumnList(QListWidget):
    """A tick goes to every selected column, so a hundred can be picked with Shift."""

    def __init__(self, setting: Setting) -> None:
        super().__init__()
        self._single = setting.control.longest == 1
        self.setAccessibleName(setting.control.label)
        self.setSelectionMode(QListWidget.SelectionMode.ExtendedSelection)
        self.itemChanged.connect(self._spread)

    def offer(self, names: list[str], ticked: Container[str]) -> None:
        self.clear()
        self.addItems(names)
        self.tick(ticked)

    @property
    def rows(self) -> list[QListWidgetItem]:
        return [self.item(row) for row in range(self.count())]

    @property
    def ticked(self) -> list[str]:
        return [item.text() for item in self.rows if item.checkState() == _CHECKED]

    def tick(self, names: Container[str]) -> None:
        """Tick exactly these, without a signal."""
        self.blockSignals(True)
        for item in self.rows:
            item.setCheckState(_CHECKED if item.text() in names else _UNCHECKED)
        self.blockSignals(False)

    def _spread(self, item: QListWidgetItem) -> None:
        """Give the item's new state to the whole selection, or for a single column, untick the others."""
        is_ticked = item.checkState() == _CHECKED
        if self._single:
            self.tick([item.text()] if is_ticked else [])
            return
        changed = self.selectedItems() if item.isSelected() else [item]
        names = {each.text() for each in changed}
        ticked = set(self.ticked)
        self.tick(ticked | names if is_ticked else ticked - names)
