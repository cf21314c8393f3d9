"""Writing a lecture in the app, and giving it with a clicker."""

import numpy as np
import pytest


def test_an_added_view_keeps_its_zoom_and_its_pinned_run(app):
    app.press("P")
    app.settle().set("snr_db", "3")
    key, card = next((key, card) for key, card in app.canvas.cards.items() if card.isVisible())
    app.wheel(card.plot.viewport(), 2)
    zooms, pinned = app.canvas.zooms(), app.session.pinned
    assert [zoom.panel for zoom in zooms] == [key]
    app.press("Ctrl+Shift+A")
    lesson = app.settle().window.workspace.lessons.attempt.lesson

    app.window.workspace.load(None)
    app.window.workspace.lessons.open(lesson, len(lesson.steps) - 1, preview=True)
    again = app.settle().session.pinned
    assert again.lab.tables(again.state) == pinned.lab.tables(pinned.state)
    assert np.array(app.canvas.zooms()[0][1:]) == pytest.approx(np.array(zooms[0][1:]))
    app.window.workspace.lessons.move(-1)
    assert (app.session.pinned, app.canvas.zooms()) == (None, ())
