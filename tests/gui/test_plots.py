import numpy as np
import pytest
from PySide6.QtCore import QPoint, QPointF, QRect, QRectF, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QLabel, QToolButton

from estlab.engine.core.charts import Line
from estlab.gui.theme import static_text


def visible_cards(app):
    return [key for key, card in app.canvas.cards.items() if card.isVisible()]


def test_a_title_shrinks_before_it_is_cut(app):
    title, seen = app.canvas.cards["mse_vs_snr_db"].title, []
    for width in range(300, 40, -4):
        title.resize(width, title.height())
        words, font = title.fitted()
        assert static_text(words, font).size().width() <= width + 1
        seen.append((words.endswith("…"), font.pointSizeF() < app.window.theme.font().pointSizeF()))
    assert list(dict.fromkeys(seen)) == [(False, False), (False, True), (True, True)]


def test_hidden_curves_and_zoom_survive_a_change(app):
    plot = app.canvas.cards["mse_vs_snr_db"].plot
    app.click(app.canvas.legend.chips["discriminative"])
    app.wheel(plot.viewport(), 2)
    zoom = plot.viewRange()
    app.set("n_t", "30")
    assert plot.viewRange() == zoom == [list(span) for span in app.canvas.current_as_shown().limits()]
    assert app.pixels(plot, "green") == 0 < app.pixels(plot, "blue")
    app.press("Ctrl+0")
    assert plot.viewRange() != zoom


def test_dragging_the_marker_sets_the_setting(app):
    plot = app.canvas.cards["mse_vs_n_t"].plot
    app.drag(plot.viewport(), *(QPoint(round(plot.pixel_of(n_t)), 10) for n_t in (100, 60, 30)))
    assert app.settle().session.settings.n_t == 30
    assert 30 in app.curve("mse_vs_n_t", "Generative").x


def test_hovering_reads_out_values(app):
    plot = app.canvas.cards["mse_vs_snr_db"].plot
    QTest.mouseMove(plot.viewport(), QPoint(round(plot.pixel_of(19)), plot.height() // 2))
    text = app.window.findChild(QLabel, "readout").text()
    assert "SNR (dB): 20" in text
    assert f"{app.curve('mse_vs_snr_db', 'Generative').y[-1]:.4g}".replace("-", "−") in text


def test_the_read_out_covers_neither_a_curve_nor_the_place_that_it_reads(app):
    plot = app.canvas.cards["mse_vs_snr_db"].plot
    for snr in (0, 10, 20):
        QTest.mouseMove(plot.viewport(), QPoint(round(plot.pixel_of(snr)), plot.height() // 3))
        label = next(each for each in app.window.findChildren(QLabel, "readout") if each.isVisible())
        box = label.geometry().translated(-plot.mapTo(app.window, QPoint()))
        assert not box.intersects(QRect(round(plot.pixel_of(snr)) - 10, 0, 20, plot.height() - 40))
        curves = [mark for mark in plot.panel.marks if isinstance(mark, Line)]
        places = (QPointF(x, y) for c in curves for x, y in zip(c.x, plot.panel.y.place(c.y), strict=True))
        assert not any(QRectF(box).contains(plot.getViewBox().mapViewToScene(place)) for place in places)
        assert app.window.rect().contains(label.geometry())


def test_keys_read_out_values_point_by_point(app):
    for keys, snr in (("Shift+Right", 0), ("Shift+Right", 10), ("Shift+Left", 0)):
        app.press(keys)
        assert f"SNR (dB): {snr}<" in app.window.findChild(QLabel, "readout").text()
    app.press("Esc")
    assert not [label for label in app.window.findChildren(QLabel, "readout") if label.isVisible()]


def test_draw_another_changes_the_trial_and_not_the_curves(app):
    app.click(app.canvas.heading.buttons["trial"])
    y, state = app.settle().curve("signal", "True y").y, app.session.run.state
    app.click(app.canvas.cards["signal"].findChild(QToolButton, "command"))
    assert not np.allclose(app.settle().curve("signal", "True y").y, y)
    assert app.session.run.state is state


def test_a_matrix_is_drawn_with_row_0_on_top(open_window):
    app = open_window(matrix="identity", n_x=2, n_y=4).settle()
    app.click(app.canvas.heading.buttons["trial"])
    plot = app.settle().canvas.cards["matrices"].plot
    image = plot.grab().toImage()
    dark = [
        [
            image.pixelColor(round(plot.pixel_of(column + 0.5)), plot.height() * share // 4).lightness() < 128
            for column in range(4)
        ]
        for share in (1, 3)
    ]
    assert dark == [[True, False, False, False], [False, True, False, False]]


def test_presentation_thickens_fills_and_gives_everything_back(app):
    plot = app.canvas.cards["mse_vs_snr_db"].plot
    size = app.window.theme.font().pointSizeF()
    app.press("F5")
    assert app.window.isFullScreen()
    assert app.window.theme.font().pointSizeF() > 1.4 * size
    assert not app.window.views.panes.shows("settings")
    QTest.mouseDClick(plot.viewport(), Qt.MouseButton.LeftButton)
    assert visible_cards(app) == ["mse_vs_snr_db"]
    app.press("Ctrl+Right")
    assert visible_cards(app) == ["mse_vs_n_t"]
    app.press("Esc")
    assert len(visible_cards(app)) == 2
    app.press("Esc")
    assert (app.window.isFullScreen(), app.window.views.panes.shows("settings")) == (False, True)


def test_a_clicker_reveals_curves_one_by_one_on_still_axes(app):
    plot = app.canvas.cards["mse_vs_n_t"].plot
    limits = plot.viewRange()

    def shown():
        return [app.pixels(plot, colour) > 30 for colour in ("blue", "vermilion", "green")]

    app.press("H")
    assert shown() == [False, False, False]
    for _ in range(3):
        app.press("PgDown")
    assert shown() == [True, True, False]
    app.press("PgUp")
    assert (shown(), plot.viewRange()) == ([True, False, False], limits)
    app.press("A")
    assert shown() == [True, True, True]


def test_dark_colours_reach_the_plots(app):
    plot = app.canvas.cards["mse_vs_snr_db"].plot
    app.press("Ctrl+Shift+D")
    assert plot.grab().toImage().pixelColor(1, 1).lightness() < 60
    assert app.pixels(plot, "green") > 50


def test_titles_stay_on_one_line(app):
    font = app.window.theme.font()
    long, brief = (
        static_text(text, font).size() for text in ("Each estimator, (1 + n/m)/n² under each cost", "E")
    )
    assert long.height() < 1.5 * brief.height()


@pytest.mark.parametrize(("key", "zooms"), [("expected_cost", True), ("risks", False)])
def test_only_a_plot_with_axes_counts_as_zoomed_after_a_drag(open_window, qtbot, key, zooms):
    app = open_window(lab="bayes", iterations=2).settle()
    app.window.views.canvas.show_tab("costs")
    plot = app.settle().window.views.canvas.cards[key].plot
    start, left = plot.rect().center(), Qt.MouseButton.LeftButton
    qtbot.mousePress(plot.viewport(), left, pos=start)
    for step in (20, 40):
        qtbot.wait(20)  # pyqtgraph drops moves that follow each other quickly.
        qtbot.mouseMove(plot.viewport(), start + QPoint(step, step))
    qtbot.mouseRelease(plot.viewport(), left, pos=start + QPoint(40, 40))
    assert plot.is_zoomed == zooms
