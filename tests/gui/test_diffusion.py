import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from estlab.engine.core.run import Position
from estlab.engine.lessons.library import bundled_lesson

SMALL = {"mode_sd": 0.15, "iterations": 60, "width": 16, "sampling_steps": 3}


@pytest.fixture
def lab(open_window):
    return open_window(lab="diffusion", **SMALL).settle()


def pixel(lab, panel, x, y):
    return lab.canvas.cards[panel].plot.area.pixel_at(x, y).toPoint()


def test_it_opens_on_a_large_plot_of_the_samples(lab):
    plot = lab.canvas.cards["stage"].plot
    lab.window.views.presenter.present(True)
    lab.window.showNormal()
    lab.window.resize(1280, 720)
    lab.settle().settle()
    assert lab.window.size().toTuple() == (1280, 720)
    assert min(plot.area.width(), plot.area.height()) >= 440
    assert min(lab.pixels(plot, colour) for colour in ("blue", "vermilion", "ink")) > 100


def test_the_keys_step_the_trained_sampler_and_the_frame_closes_in(lab, motion_clock):
    plot = lab.canvas.cards["stage"].plot
    lab.press("Right")
    lab.press("PgDown")
    wide = lab.settle().canvas.cards["stage"].plot.area.ranges
    assert lab.session.run.position == Position(60, 2)
    lab.press("Right")
    narrow = lab.settle().canvas.cards["stage"].plot.panel.frame
    assert narrow[0][1] < plot.area.ranges[0][1] <= wide[0][1]
    motion_clock.runs = True
    lab.wait(lambda: not lab.canvas.player.playing)
    assert plot.area.ranges[0] == pytest.approx(narrow[0])
    lab.press("Left")
    lab.settle().wait(lambda: not lab.canvas.player.playing)
    assert plot.area.ranges[0] == pytest.approx(wide[0])


def test_g_plays_the_steps_from_any_view_and_space_pauses_them(lab):
    lab.set("sampling_steps", "1")
    lab.canvas.show_tab("denoise")
    lab.settle().press("G")
    assert lab.session.playback.playing
    lab.wait(lambda: lab.canvas.cards["stage"].isVisible())
    lab.press("Space")
    assert not lab.settle().session.playback.playing
    lab.session.playback.head_for(Position(60, 2))
    lab.settle().press("Space")
    assert lab.settle().session.run.position == Position(60, 3)


def test_other_steps_keep_the_trained_network(lab):
    lab.press("Left")
    state = lab.settle().session.run.state
    lab.set("sampling_steps", "2")
    assert lab.session.run.state is state
    assert lab.session.run.position == Position(60, 5)


def test_the_mouse_follows_a_point_and_drags_x(lab):
    trailed = lab.curve("stage", "Network, points with trails")
    viewport = lab.canvas.cards["stage"].plot.viewport()
    QTest.mouseClick(viewport, Qt.MouseButton.LeftButton, pos=pixel(lab, "stage", trailed.x[4], trailed.y[4]))
    assert lab.session.settings.followed == 5

    lab.canvas.show_tab("denoise")
    viewport = lab.settle().canvas.cards["posterior"].plot.viewport()
    lab.drag(viewport, pixel(lab, "posterior", 1, 0.3), pixel(lab, "posterior", -1.5, 2))
    assert (lab.session.settings.x1, lab.session.settings.x2) == pytest.approx((-1.5, 2), abs=0.03)
    assert lab.settle().curve("posterior", "x").x[0] == lab.session.settings.x1


def test_a_view_that_needs_other_settings_offers_them(lab):
    for tab, notice, key, panel in (
        ("copy", "no_training_set", "Shift+C", "copies"),
        ("gan", "no_gan", "Shift+G", "gan_samples"),
    ):
        lab.canvas.show_tab(tab)
        assert lab.settle().canvas.cards[notice].isVisible()
        lab.press(key)
        assert lab.settle().canvas.cards[panel].isVisible()
        assert not lab.canvas.cards[notice].isVisible()


def test_a_lesson_shows_the_phases_of_the_trained_network():
    scene = next(step.scene for step in bundled_lesson("diffusion").steps if step.scene and step.scene.phase)
    lab = scene.experiment.build()
    assert scene.goal(lab) == Position(lab.steps, 1)
