"""Places the cards of the panels in sight, and the formula beside them."""

from PySide6.QtCore import QRect, QRectF
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QWidget

from estlab.engine.core.charts import Story, View
from estlab.engine.core.places import panel_places
from estlab.gui.plot.card import Card
from estlab.gui.theme import Theme

# These are in pixels.
_GAP = 6
_LEAST_SIZE = 200, 140
# The formula takes a share of the width, within these numbers of heights of a line.
_FORMULA_SHARE = 0.36
_NARROWEST_FORMULA = 16
_WIDEST_FORMULA = 30
_LARGEST_FORMULA_SHARE = 0.6  # Even in a narrow window, the plots keep some room.


class Grid(QWidget):
    """It shares its room by rule alone. In a Qt layout, a note that wraps would take room from other rows."""

    def __init__(self, theme: Theme, cards: dict[str, Card], formula: QWidget) -> None:
        super().__init__()
        self._theme = theme
        self._cards = cards
        self._view = View((), ())
        self._longest_story: Story | None = None  # It is forgotten when other panels come into sight.
        self._formula = formula
        formula.setParent(self)
        formula.hide()
        self.setMinimumSize(*_LEAST_SIZE)

    def arrange(self, view: View) -> None:
        """Place the cards of the view's rows."""
        if _keys(view) != _keys(self._view):
            self._longest_story = None
        self._view = view
        line = self._theme.line_height()
        width = self.width() + _GAP  # Each place includes the gap on its right and below it.
        if not self._formula.isHidden():
            wanted = min(max(_FORMULA_SHARE * width, _NARROWEST_FORMULA * line), _WIDEST_FORMULA * line)
            width -= round(min(wanted, _LARGEST_FORMULA_SHARE * width))
            self._formula.setGeometry(QRect(width, 0, self.width() - width, self.height()))
        for key, place in panel_places(view, width, self.height() + _GAP, line, self._story_height).items():
            self._cards[key].setGeometry(QRectF(*place).adjusted(0, 0, -_GAP, -_GAP).toRect())

    def drop_spare_cards(self) -> None:
        """Delete the cards that have no place now. A zoomed one stays, since only it knows its zoom."""
        for key in self._cards.keys() - _keys(self._view):
            card = self._cards[key]
            if card.parent() is self and not card.plot.is_zoomed:
                del self._cards[key]
                card.deleteLater()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.arrange(self._view)

    def _story_height(self, width: float) -> float:
        """Give the height that the longest story so far needs, so that the plots do not move to and fro."""
        for panel in self._view.in_rows():
            for mark in panel.marks:
                if isinstance(mark, Story):
                    card = self._cards[panel.key]
                    stories = mark, self._longest_story or mark
                    heights = {story: card.height_for(story, width - _GAP - 1) for story in stories}
                    self._longest_story = max(stories, key=heights.__getitem__)
                    return heights[self._longest_story] + _GAP + 1  # Rounding can take a pixel from a card.
        return 0.0


def _keys(view: View) -> list[str]:
    return [panel.key for panel in view.in_rows()]
