"""Plays the motion of a phase on the cards, forwards or backwards."""

import time
from collections.abc import Iterable, Mapping

from PySide6.QtCore import QObject, Qt, QTimer

from estlab.engine.core.charts import Panel
from estlab.engine.core.motion import moves, panel_at
from estlab.gui.plot.card import Card

_FRAME_MS = 16  # Most screens show 60 frames a second.


class Player(QObject):
    def __init__(self, parent: QObject, cards: Mapping[str, Card]) -> None:
        super().__init__(parent)
        self.fraction = 1.0  # It is 0 at the motion's start, and 1 at its end.
        self._cards = cards
        self._moving_panels: list[Panel] = []
        self._fraction_per_second = 0.0
        self._last_tick = 0.0
        self._timer = QTimer(self, interval=_FRAME_MS, timerType=Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self._tick)

    @property
    def playing(self) -> bool:
        return bool(self._moving_panels)

    def play(self, panels: Iterable[Panel], by: int, seconds: float) -> None:
        """Move these panels forwards (1) or back (−1). A motion that is turned round goes on from there."""
        is_turned_round = self.playing and by * self._fraction_per_second < 0
        if not is_turned_round:
            self.fraction = 0.0 if by > 0 else 1.0
        self.stop()
        self._moving_panels = [panel for panel in panels if panel.key in self._cards and moves(panel)]
        if self.playing:
            self._fraction_per_second = by / seconds
            self._last_tick = time.perf_counter()
            self._show()
            self._timer.start()

    def stop(self) -> None:
        for panel in self._moving_panels:
            self._cards[panel.key].plot.show_moving(None)
        self._moving_panels = []
        self._timer.stop()

    def _tick(self) -> None:
        now = time.perf_counter()
        self.fraction += self._fraction_per_second * (now - self._last_tick)
        self._last_tick = now
        if 0 <= self.fraction <= 1:
            self._show()
        else:
            self.stop()

    def _show(self) -> None:
        for panel in self._moving_panels:
            self._cards[panel.key].plot.show_moving(panel_at(panel, self.fraction))
