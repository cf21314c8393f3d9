import csv
import re
from dataclasses import replace

import pytest
from PIL import Image
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QProgressDialog
from support import records

from estlab.engine.core.panel_state import Zoom
from estlab.engine.core.settings import Edit
from estlab.gui.export.animation import AnimationDialog
from estlab.gui.export.figure import FigureDialog
from estlab.gui.tasks import Task


def figure_dialog(app):
    app.press("Ctrl+E")
    return app.dialog(FigureDialog)


def sweep_dialog(app, frames=3):
    app.press("Ctrl+Shift+G")
    dialog = app.dialog(AnimationDialog)
    dialog.subject.setCurrentIndex(dialog.subject.findData("snr_db"))
    dialog.count.setValue(frames)
    dialog.size_box.setCurrentText("5x3")
    return dialog


@pytest.mark.parametrize(("kind", "start"), [("png", b"\x89PNG"), ("svg", b"<?xml"), ("pdf", b"%PDF")])
def test_exports_a_panel(app, tmp_path, kind, start):
    app.click(app.canvas.heading.buttons["trial"])
    app.click(app.settle().canvas.cards["mse_vs_n_t"].plot.viewport())
    figure_dialog(app).save_button.click()
    app.answer_file_dialog(tmp_path / "figure", kind)
    assert (tmp_path / f"figure.{kind}").read_bytes().startswith(start)


def test_csv_and_clipboard_hold_what_is_drawn(app, tmp_path):
    app.click(app.canvas.legend.chips["oracle"])
    app.click(app.canvas.cards["mse_vs_n_t"].plot.viewport())
    figure_dialog(app).save_button.click()
    app.answer_file_dialog(tmp_path / "panel.csv")
    with (tmp_path / "panel.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.reader(file))
    assert [float(row[2]) for row in rows if row[0] == "Generative"] == app.curve(
        "mse_vs_n_t", "Generative"
    ).y.tolist()
    assert not any("Oracle" in row[0] for row in rows)
    app.press("Ctrl+Shift+C")
    assert [line.split("\t") for line in QGuiApplication.clipboard().text().splitlines()] == rows
    app.press("Ctrl+C")
    assert QGuiApplication.clipboard().image().width() > 1000


def test_an_unknown_export_format_is_refused(app, tmp_path):
    figure_dialog(app).save_button.click()
    app.answer_file_dialog(tmp_path / "figure.gif")
    assert "must end in" in app.dismiss_message()
    assert not (tmp_path / "figure.gif").exists()


def test_several_panels_make_one_figure_of_the_typed_size_whose_text_is_text(app, tmp_path):
    dialog = figure_dialog(app)
    for box in (*dialog.panels.values(), dialog.serif):
        box.setChecked(True)
    dialog.size_box.setCurrentText("17,78 x 7,62 cm")
    app.wait(lambda: "7 × 3 inches" in dialog.facts.text())
    assert not dialog.preview.pixmap().isNull()
    dialog.save_button.click()
    app.answer_file_dialog(tmp_path / "paper.svg")
    svg = (tmp_path / "paper.svg").read_text()
    assert re.search(r'width="504(\.0*\d?)?pt" height="216(\.0*\d?)?pt"', svg)
    assert ">Generative</text>" in svg
    assert "DejaVu Serif" in svg
    assert svg.count('<g id="axes_') == len(dialog.panels) == 2
    assert figure_dialog(app).size_box.currentText() == "17,78 x 7,62 cm"


def test_a_figure_leaves_out_what_is_switched_off(app, tmp_path):
    title = app.canvas.current.title
    dialog = figure_dialog(app)
    for box in (dialog.titles, dialog.legend, dialog.marker):
        box.setChecked(False)
    dialog.save_button.click()
    app.answer_file_dialog(tmp_path / "bare.svg")
    svg = (tmp_path / "bare.svg").read_text()
    assert title not in svg
    assert "Generative" not in svg
    assert "MSE" in svg


def test_a_tall_and_thin_figure_has_a_preview(open_window):
    dialog = figure_dialog(open_window(lab="restore", priors=[], count=1, projections_sweep=[]).settle())
    for box in dialog.panels.values():
        box.setChecked(True)
    dialog.size_box.setCurrentText("1.5x30")
    dialog._preview()
    assert dialog.preview.pixmap().height() == dialog.preview.height()


def test_a_figure_keeps_the_zoom(app):
    app.canvas.cards[app.canvas.current.key].plot.zoom_to(Zoom("", (10, 20), (-3, 4)))
    ((panel,),) = figure_dialog(app).excerpt().rows
    assert panel.limits() == ((10, 20), (-3, 4))


@pytest.mark.parametrize(("size", "cause"), [("large", "written like 3.5x2.5"), ("90x2", "from 1.5 to 30")])
def test_a_bad_size_is_named_and_cannot_be_saved(app, size, cause):
    dialog = figure_dialog(app)
    dialog.size_box.setCurrentText(size)
    app.wait(lambda: not dialog.save_button.isEnabled())
    assert cause in dialog.facts.text()


def test_a_sweep_becomes_numbered_frames_which_replace_older_ones_only_when_told_to(app, tmp_path):
    (tmp_path / "snr-7.png").write_text("old")
    sweep_dialog(app).save_button.click()
    app.answer_file_dialog(tmp_path / "snr.png")
    assert "snr-7.png" in app.answer("Replace them")
    app.wait(lambda: not Task.running(app.window))
    files = sorted(tmp_path.glob("snr*"))
    assert [file.name for file in files] == ["snr-0.png", "snr-1.png", "snr-2.png"]
    assert len({file.read_bytes() for file in files}) == 3
    with Image.open(files[0]) as picture:
        assert picture.size == (480, 288)


def test_a_sweep_past_a_limit_is_refused_before_anything_runs(app):
    dialog = sweep_dialog(app)
    dialog.last.setText("500")
    dialog.save_button.click()
    assert dialog.isVisible()
    assert "snr_db must be" in dialog.facts.text()


def test_a_cancelled_animation_leaves_no_file(app, tmp_path):
    sweep_dialog(app, 400).save_button.click()
    (folder := tmp_path / "talk").mkdir()
    app.answer_file_dialog(folder / "snr.gif", settle=False)
    app.dialog(QProgressDialog).canceled.emit()
    app.wait(lambda: not Task.running(app.window))
    assert not list(folder.iterdir())


def pasted_python(app):
    """Run what Copy as Python gives, and return its result and its figure."""
    app.press("Ctrl+Shift+Y")
    lines, _, drawing = QGuiApplication.clipboard().text().rpartition("result.figure(")
    names = {}
    exec(f"{lines}figure = result.figure({drawing}", names)
    return names["result"], names["figure"]


def test_copied_python_draws_the_view_with_its_hidden_curves_and_zoom(app):
    app.click(app.canvas.heading.buttons["trial"])
    app.settle()
    card = app.canvas.cards[app.canvas.current.key]
    app.canvas.show_panel_state(replace(app.canvas.panel_state, hidden=frozenset({"oracle"})))
    app.settle()
    card.plot.zoom_to(Zoom("", (2, 3), (0.5, 1.5)))
    result, figure = pasted_python(app)
    run = app.session.run
    assert result.summary["median"].tolist() == [row["median"] for row in records(run, "current")]
    assert figure.axes[0].get_title("left") == app.canvas.current.title
    assert (*figure.axes[0].get_xlim(), *figure.axes[0].get_ylim()) == pytest.approx((2, 3, 0.5, 1.5))
    assert not any("Oracle" in text.get_text() for text in figure.legends[0].get_texts())


def test_copied_python_stops_where_the_run_is_paused_and_keeps_its_edits(open_window):
    edits = [Edit(3, (("g_steps", 2),))]
    app = open_window(lab="gan", iterations=50, batch=16, edits=edits)
    app.session.playback.pause()
    app.session.playback.seek(9)
    result, _ = pasted_python(app.settle())
    table = app.session.run.lab.summary(app.session.run.state)
    assert repr(result).startswith("gan: 9 iterations")
    assert result.summary[table.columns[1]].tolist() == [row[1] for row in table.rows]
