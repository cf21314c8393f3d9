import threading
from functools import partial

import numpy as np
import pytest
from picture_files import face, folder_of_faces
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QProgressDialog, QPushButton

from estlab.engine.core.cancel import report_progress
from estlab.engine.files.pictures import read_picture
from estlab.gui.tasks import Task

QUICK = {"search_steps": 5, "count": 2, "projections_sweep": [], "hole_sweep": [], "speed": "max"}
QUICK |= {"denoise_sd_sweep": []}


def place(app, key, index):
    plot = app.canvas.cards[key].plot
    return plot.viewport(), plot.gallery().placed[index].place.toRect()


def test_pictures_are_painted_with_their_own_pixels(open_window):
    app = open_window(lab="restore", **QUICK).settle()
    viewport, box = place(app, "pictures", 1)
    truth = app.curve("pictures", "Truth").pixels
    for row, column in ((4, 16), (20, 3), (24, 16)):
        spot = box.topLeft() + QPoint(
            round((column + 0.5) * box.width() / 32), round((row + 0.5) * box.height() / 32)
        )
        assert viewport.grab().toImage().pixelColor(spot).getRgbF()[:3] == pytest.approx(
            truth[row, column], abs=0.01
        )
    app.click(app.canvas.legend.chips["gan"])
    assert "GAN" not in [mark.name for mark in app.canvas.cards["pictures"].plot.panel.marks]


def test_a_painted_stroke_hides_pixels_and_undoes_as_one(open_window):
    app = open_window(lab="restore", task="inpaint", hole=0, **QUICK).settle()
    viewport, box = place(app, "pictures", 0)
    y = box.top() + box.height() // 4
    app.drag(viewport, *(QPoint(x, y) for x in (box.left() + 1, box.center().x(), box.right() + 30)))
    assert not app.settle().curve("pictures", "Observed").pixels[7:9].any()
    app.press("Ctrl+Z")
    assert app.settle().session.settings.mask == ()
    app.press("Ctrl+Y")
    app.click(app.field("mask").clear)
    assert app.settle().session.settings.mask == ()


def test_a_dropped_picture_is_a_photograph_until_it_is_given_to_the_faces(open_window, tmp_path):
    wide = face(0, 64).crop((0, 0, 192, 64))
    wide.save(tmp_path / "<b>.png")
    app = open_window(lab="restore", **QUICK).settle()
    app.window.views.open_any(tmp_path / "<b>.png")
    assert app.settle().curve("pictures", "Truth").pixels.shape == (64, 192, 3)
    assert (app.session.settings.dataset, app.session.settings.task) == ("photos", "denoise")
    app.choose(app.field("dataset").box, "Faces")
    assert not app.curve("pictures", "Truth").pixels.any()
    assert "outside this prior" in app.canvas.note.text()
    assert app.field("picture").box.currentText() == "<b>.png"
    viewport, box = place(app, "picture", 0)
    app.drag(viewport, box.center(), box.topLeft())
    assert app.settle().curve("pictures", "Truth").pixels == pytest.approx(
        np.asarray(face(0)) / 255, abs=1e-5
    )


def test_a_photograph_is_zoomed_divided_painted_and_saved(open_window, tmp_path):
    face(0, 64).crop((0, 0, 64, 48)).save(tmp_path / "a.png")
    values = {"dataset": "photos", "task": "inpaint", "lost": 0, "picture": read_picture(tmp_path / "a.png")}
    app = open_window(lab="restore", **values).settle()
    state, whole = app.session.run.state, app.curve("pictures", "Truth").pixels
    viewport, box = place(app, "divided", 0)
    app.wheel(viewport, 3)
    assert (app.settle().curve("pictures", "Truth").pixels == whole[12:36, 16:48]).all()
    app.drag(viewport, box.center(), QPoint(box.left() + box.width() // 4, box.center().y()))
    assert app.settle().curve("divided", "Observed, then Mixture").divider == 0.25
    viewport, box = place(app, "pictures", 0)
    app.drag(viewport, box.center(), box.bottomRight() + QPoint(40, 40))
    assert (app.settle().curve("pictures", "Truth").pixels == whole[:24, :32]).all()
    assert app.session.run.state is state

    viewport, box = place(app, "pictures", 1)
    app.drag(viewport, box.center(), box.center() + QPoint(3, 0))
    hidden = np.argwhere(app.settle().session.settings.hidden_in_photo())
    assert hidden.mean(axis=0) == pytest.approx((11.5, 15.5), abs=1)
    app.press("Ctrl+G")
    app.answer_file_dialog(tmp_path / "b")
    restored = app.session.run.lab.archives(app.session.run.state)["example"]["mixture"]
    assert read_picture(tmp_path / "b.png").arrays["pixels"] / 255 == pytest.approx(restored, abs=0.002)


def test_train_on_a_folder_save_and_restore_with_it(open_window, tmp_path):
    app = open_window(lab="images", iterations=20).settle()
    field = app.field("dataset")
    app.choose(field.box, "Choose a folder…").answer_file_dialog(folder_of_faces(tmp_path / "few", range(3)))
    assert "at least 20" in field.message.text()
    assert field.box.currentText() == "Faces"
    app.choose(field.box, "Choose a folder…").answer_file_dialog(folder_of_faces(tmp_path / "mine"))
    assert "36 pictures to train on" in field.about.text()

    app.canvas.show_tab("walk")
    app.settle()
    viewport, box = place(app, "ends", 6)
    QTest.mouseClick(viewport, Qt.MouseButton.LeftButton, Qt.KeyboardModifier.ShiftModifier, box.center())
    assert (app.settle().session.settings.walk_to, app.session.run.index) == (7, 20)
    app.press("Ctrl+G")
    app.answer_file_dialog(tmp_path / "g")
    app.answer("Use it")
    app.wait(lambda: app.session.playback.has_result)
    settings = app.session.settings
    assert (settings.dataset.name, settings.gan_file.name, settings.models) == ("mine", "g.npz", ("gan",))
    assert "No VAE knows these pictures" in app.canvas.note.text()


def test_slow_reading_leaves_the_window_alive_and_can_be_cancelled(app):
    outcomes, pause = [], threading.Event()

    def endless():
        while not pause.wait(0.01):
            report_progress(1, 4)

    Task(app.window, "Reading", endless, outcomes.append, partial(pytest.fail))
    dialog = app.window.findChild(QProgressDialog)
    app.wait(lambda: dialog.value() == 1)
    app.click(dialog.findChild(QPushButton))
    app.settle()
    assert outcomes == []
