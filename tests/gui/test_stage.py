import numpy as np
import pytest
from PySide6.QtCore import QPoint, QRectF, Qt
from PySide6.QtTest import QTest

from estlab.engine.core.run import Position
from estlab.engine.lessons.library import bundled_lesson
from estlab.gui.plot.flow import opened_at


@pytest.fixture
def stage(open_window):
    app = open_window()
    app.press("Ctrl+4")
    app.session.playback.seek(20)
    return app.settle()


def test_the_lab_opens_on_a_large_plot_that_tells_real_from_generated(stage):
    assert stage.window.views.page.form.preset_box.currentText() == "Watch a GAN learn"
    plot = stage.canvas.cards["stage"].plot
    for presenting in (False, True):
        stage.window.views.presenter.present(presenting)
        stage.window.showNormal()
        stage.window.resize(1280, 720)
        stage.window.views.lesson.show()
        stage.settle().settle()
        assert min(plot.getViewBox().width(), plot.getViewBox().height()) >= 440
        assert min(stage.pixels(plot, "blue"), stage.pixels(plot, "vermilion")) > 300


def test_a_phase_moves_and_going_back_reverses_it(stage, motion_clock):
    plot, player = stage.canvas.cards["stage"].plot, stage.canvas.player

    def left_to_go():
        moving = next(mark for mark in plot.moving.marks if mark.name == "Generated")
        return np.abs(moving.x - landed).sum()

    stage.press("Right")
    landed = stage.settle().curve("stage", "Generated").x
    early = left_to_go()
    motion_clock.runs = True
    stage.wait(lambda: player.fraction > 0.4)
    assert left_to_go() < early
    stage.wait(lambda: not player.playing)
    assert plot.moving is None
    motion_clock.runs = False
    stage.press("Left")
    stage.settle()
    late = left_to_go()
    motion_clock.runs = True
    stage.wait(lambda: player.fraction < 0.6)
    assert left_to_go() > late
    motion_clock.runs = False
    stage.session.playback.seek(5)
    assert (stage.settle().canvas.player.playing, plot.moving) == (False, None)


def test_a_click_on_g_opens_the_networks(stage):
    plot = stage.canvas.cards["pipeline"].plot
    spots = (QPoint(x, y) for y in range(0, plot.height(), 9) for x in range(0, plot.width(), 9))
    flow, room = plot.panel.marks[0], QRectF(plot.rect())
    spot = next(spot for spot in spots if opened_at(stage.window.theme, flow, room, spot))
    QTest.mouseClick(plot.viewport(), Qt.MouseButton.LeftButton, pos=spot)
    assert stage.pixels(stage.settle().canvas.cards["d_units"].plot, "purple") > 100


def test_a_clicker_steps_the_phases_of_a_lesson_before_it_goes_on(stage):
    lessons = stage.window.workspace.lessons
    step, scene = next(
        (n, s.scene) for n, s in enumerate(bundled_lesson("gan").steps) if s.scene and s.scene.phase
    )
    lessons.open(bundled_lesson("gan"), step)
    stage.window.theme.present(True)
    stage.settle()
    for key in ("PgDown", "PgUp", *["PgDown"] * 9):
        stage.press(key)
    assert (stage.settle().session.run.position, lessons.attempt.step) == (Position(scene.position, 10), step)
    stage.press("PgDown")
    assert lessons.attempt.step == step + 1
