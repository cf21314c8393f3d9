"""Named views, the answer in a sentence, and things that the mouse moves on a plot."""

from dataclasses import replace

import numpy as np
import pytest
from gated_lab import Gate, GatedLab, GatedSettings
from PySide6.QtCore import QPointF

from estlab.engine.core.charts import Axis, Panel, Points, Style, Tab
from estlab.engine.core.panel_state import ANSWER, PanelState
from estlab.engine.labs import LABS, Experiment


class TabbedLab(GatedLab):
    question, model = "What is the sum?", "s = n·level"
    tabs = (Tab("total", "Total", (("sum",),)), Tab("data", "Data", (("dots", "absent"),)))

    def view(self, state, phase=0, wanted=()):
        view = super().view(state)
        panels = [replace(view.rows[0][0], answer=f"It is <{state}>.")]
        if "dots" in wanted:
            x = np.array([0.0, self.settings.level])
            dots = Points("Dots", (), Style("blue"), x, x, handle="dot")
            panels.append(Panel("dots", "Dots", Axis("x"), Axis("y"), (dots,), frame=((-1, 9), (-1, 9))))
        return replace(view, rows=(tuple(panels),))


@pytest.fixture
def tabbed(open_window):
    gate = Gate(10)
    entry = replace(
        gate.labs()["linear"],
        settings=GatedSettings,
        build=lambda settings: TabbedLab(settings, gate),
        touched=lambda settings, touch: {"level": round(touch.end[0])} if touch.point == 1 else {},
    )
    return open_window({"linear": entry}).settle()


def in_sight(app):
    return [key for key, card in app.canvas.cards.items() if card.isVisible()]


def test_a_view_is_built_and_shown_only_when_it_is_chosen(tabbed):
    assert [panel.key for panel in tabbed.session.playback.frame.view.panels()] == in_sight(tabbed) == ["sum"]
    tabbed.click(tabbed.canvas.heading.buttons["data"])
    assert in_sight(tabbed.settle()) == ["dots"]
    assert (tabbed.session.sight.panels.tab, tabbed.canvas.legend.chips) == ("data", {})
    tabbed.press("V")
    assert in_sight(tabbed.settle()) == ["sum"]
    tabbed.session.sight.show(PanelState(rows=(("dots", "sum"),)))
    assert sorted(in_sight(tabbed.settle())) == ["dots", "sum"]


def test_the_usual_view_follows_when_a_setting_takes_all_of_a_lessons_panels_away(open_window):
    app = open_window(nonlinearity="tanh").settle()
    app.session.sight.show(PanelState(rows=(("sensor",),)))
    assert "sensor" in in_sight(app.settle())
    app.session.change({"nonlinearity": "none"})
    assert sorted(in_sight(app.settle())) == ["mse_vs_n_t", "mse_vs_snr_db"]
    assert app.canvas.heading.buttons["curves"].isChecked()


def test_a_card_that_is_made_out_of_sight_is_never_seen_blank(app):
    view = app.session.run.view()
    app.canvas.show_tab("why")
    app.window.views.page.hide()
    app.canvas.show_view(view)
    app.window.views.page.show()  # No event is handled after this, so no card can have a later turn.
    assert len(in_sight(app)) == 3
    assert all(app.canvas.cards[key].shown for key in in_sight(app))


def test_only_the_chosen_view_is_lit_before_its_panels_arrive(tabbed):
    buttons = tabbed.canvas.heading.buttons
    buttons["data"].click()  # No event is handled after this, so no frame can arrive.
    assert [key for key, button in buttons.items() if button.isChecked()] == ["data"]


def test_an_old_result_is_dimmed_in_a_view_that_is_first_opened_after_stop(open_window, monkeypatch):
    view = TabbedLab.view
    monkeypatch.setattr(TabbedLab, "view", lambda lab, state, *_: view(lab, state, wanted={"dots"}))
    gate = Gate(10)
    entry = replace(gate.labs()["linear"], build=lambda settings: TabbedLab(settings, gate))
    app = open_window({"linear": entry}).settle()
    gate.allowed = 0
    app.type("level", "5")
    app.press("Ctrl+.")
    app.settle().click(app.canvas.heading.buttons["data"])
    assert in_sight(app.settle()) == ["dots"]
    assert app.canvas.cards["dots"].title.graphicsEffect().isEnabled()


def test_the_answer_is_held_back_with_its_curves(tabbed):
    answer = tabbed.canvas.heading.answer
    assert "It is &lt;10&gt;." in answer.text()
    tabbed.press("H")
    assert "It is" not in answer.text()
    tabbed.press("PgDown")
    assert "It is" in answer.text()
    tabbed.session.sight.show(PanelState(hidden=frozenset({ANSWER})))
    assert "It is" not in answer.text()


def test_dragging_a_point_changes_a_setting_in_one_undo_step(tabbed):
    tabbed.press("V")
    plot = tabbed.settle().canvas.cards["dots"].plot
    spots = [plot.getViewBox().mapViewToScene(QPointF(x, x)).toPoint() for x in (1, 4, 7)]
    tabbed.drag(plot.viewport(), *spots)
    assert tabbed.settle().session.settings.level == 7
    tabbed.session.undo()
    assert tabbed.session.settings.level == 1


def test_a_view_that_is_chosen_before_the_first_frame_is_drawn(app):
    bayes = LABS["bayes"]
    app.window.workspace.labs.open(Experiment(bayes, bayes.settings.of({"iterations": 20})))
    assert app.canvas.view is None
    app.canvas.show_tab("costs")
    assert app.settle().canvas.cards["risks"].isVisible()
