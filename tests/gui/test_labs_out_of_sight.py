"""A lab that the user has left takes less memory, and is as it was when they come back."""

import numpy as np

from estlab.engine.files.resources import presets


def test_the_cards_of_other_views_go_and_a_zoom_stays(app):
    canvas = app.canvas
    first_view = set(canvas.cards)
    zoomed = canvas.current.key
    canvas.cards[zoomed].plot.area.zoom_to(((0, 5), (0, 1)))
    for tab in ("why", "claims"):
        canvas.show_tab(tab)
        app.settle()
    in_sight = {key for key, card in canvas.cards.items() if card.isVisible()}
    before = canvas.panel_state

    app.window.views.show_lab("classical")
    app.settle()
    assert set(canvas.cards) == in_sight | {zoomed}

    app.window.views.show_lab("linear")
    assert app.settle().canvas.panel_state == before
    canvas.show_tab("curves")
    app.settle()
    assert all(canvas.cards[key].isVisible() for key in first_view)
    assert canvas.cards[zoomed].plot.area.ranges == ((0, 5), (0, 1))


def test_a_run_keeps_fewer_states_and_still_steps_back_to_the_same_ones(app):
    app.window.views.labs.open(presets()["images-diffusion"].experiment(["iterations=60"]))
    session = app.settle().session
    before = session.run
    app.window.views.show_lab("linear")
    assert len(session.run.checkpoints) < len(before.checkpoints)
    assert session.playback.frame.run is session.run

    app.window.views.show_lab("images")
    dropped = max(before.checkpoints.keys() - session.run.checkpoints.keys())
    session.playback.seek(dropped)
    app.settle()
    expected = before.lab.summary(before.checkpoints[dropped]).rows
    np.testing.assert_equal(before.lab.summary(session.run.state).rows, expected)
