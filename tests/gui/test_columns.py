import csv

import numpy as np
import pytest
from PySide6.QtCore import QEvent, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QDialogButtonBox

from estlab.engine.labs import LABS, Experiment
from estlab.gui.form.columns import ColumnsDialog


@pytest.fixture
def file(tmp_path):
    rows = np.random.default_rng(0).normal(size=(60, 3)).round(2)
    rows[:5, 0] = -200
    lines = [
        "A title",
        "Day;<b>a;b;y",
        *(f"1.2.2024;{';'.join(map(str, row)).replace('.', ',')}" for row in rows),
    ]
    (tmp_path / "mine.csv").write_text("\n".join(lines))
    return tmp_path / "mine.csv"


def ok(dialog):
    return dialog.findChild(QDialogButtonBox).button(QDialogButtonBox.StandardButton.Ok)


def tick(picker, row):
    picker.setCurrentRow(row)
    QTest.keyClick(picker, Qt.Key.Key_Space)


def test_a_closed_preview_leaves_no_widget_behind(app, file):
    before = set(QApplication.topLevelWidgets())
    app.window.views.open_any(file)
    app.wait(lambda: app.window.findChild(ColumnsDialog))
    app.dialog(ColumnsDialog).reject()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    new = set(QApplication.topLevelWidgets()) - before
    assert [widget for widget in new if not widget.parentWidget() and widget.accessibleName()] == []


def test_open_takes_a_table_and_tells_an_experiment_from_it(app, file, tmp_path):
    (tmp_path / "notepad.txt").write_text('lab = "linear"\nn_x = 7\ntrials = 10')
    for path in (tmp_path / "notepad.txt", file.rename(file.with_suffix(".txt"))):
        app.settle().press("Ctrl+O")
        app.answer_file_dialog(path, settle=False)  # Behind the dialog, the data lab begins a long run.
    app.wait(lambda: app.window.findChild(ColumnsDialog))
    assert (app.session.entry.name, app.window.workspace.labs.sessions["linear"].settings.n_x) == (
        "measured",
        7,
    )


def test_drop_preview_pick_and_export(open_window, file, tmp_path):
    app = open_window(lab="measured", trials=10)
    app.window.workspace.labs.open(Experiment(LABS["linear"], LABS["linear"].settings.of({"trials": 1})))
    app.window.views.open_any(file)
    app.wait(lambda: app.window.findChild(ColumnsDialog))
    dialog = app.dialog(ColumnsDialog)
    assert (dialog.grid.item(0, 0).text(), dialog.grid.verticalHeaderItem(0).text()) == ("1.2.2024", "3")
    assert [picker.ticked for picker in dialog.lists.values()] == [["<b>a", "b"], ["y"]]
    QTest.keyClicks(dialog.entries["missing"], "none")
    app.wait(lambda: not ok(dialog).isEnabled())
    dialog.entries["missing"].setText("-200")
    tick(dialog.lists["targets"], 1)
    app.wait(lambda: "5 for a missing-value code (in &lt;b&gt;a)" in dialog.account.text())
    app.click(ok(dialog))
    settings = app.refocus().settle().session.settings
    assert (settings.observations, settings.targets, settings.missing) == (("<b>a",), ("b", "y"), (-200,))
    assert app.pixels(app.canvas.cards["mse_vs_n_t"].plot, "green") > 100

    app.press("Ctrl+Shift+P")
    assert "Apply to" in app.settle().dismiss_message()
    app.choose(app.field("apply_to").box, "Choose a file…").answer_file_dialog(file)
    app.click(ok(app.dialog(ColumnsDialog)))
    for keys, name, count in (("Ctrl+Shift+R", "rule", 3 * 2 * 2), ("Ctrl+Shift+P", "new", 3 * 60 * 2)):
        app.refocus().settle().press(keys)
        app.settle().answer_file_dialog(tmp_path / name)
        with (tmp_path / f"{name}.csv").open() as exported:
            assert len(list(csv.DictReader(exported))) == count

    app.choose(app.field("file").box, "Sample: meat spectra", settle=False)
    assert (app.session.settings.file, app.session.settings.apply_to) == ("", "")


def test_a_group_column_is_picked_from_the_table_and_goes_with_it(open_window, tmp_path):
    rows = np.random.default_rng(0).normal(size=(40, 2))
    (tmp_path / "a.csv").write_text(
        "site,x,y\n" + "".join(f"s{n % 5},{x},{y}\n" for n, (x, y) in enumerate(rows))
    )
    app = open_window(lab="measured", trials=1).settle()
    app.window.views.open_any(tmp_path / "a.csv")
    app.click(ok(app.settle().dialog(ColumnsDialog)))
    app.refocus().settle().choose(app.field("group").box, "site").settle()
    assert "by site. The rows form 5 groups" in app.canvas.note.text()
    app.choose(app.field("file").box, "Sample: meat spectra").settle()
    assert (app.session.settings.group, app.field("group").box.currentText()) == ("", "None")


def test_the_header_can_be_overruled(open_window, tmp_path):
    (tmp_path / "a.csv").write_text("".join(f"{n * n % 11},{n % 5},{n % 7}\n" for n in range(3, 20)))
    app = open_window(lab="measured", trials=1).settle()
    app.window.views.open_any(tmp_path / "a.csv")
    entry = app.settle().dialog(ColumnsDialog).reading.entries["row"]
    entry.setFocus()
    QTest.keyClicks(entry, "1\r")
    app.click(ok(app.settle().dialog(ColumnsDialog)))
    assert (app.settle().session.settings.file.name, app.session.settings.targets) == (
        "a.csv#row 1",
        ("3 (3)",),
    )


def test_a_refused_file_shows_its_text_and_can_be_read_another_way(open_window, tmp_path):
    (tmp_path / "a.lvm").write_text("".join(f"{n * n % 11},{n % 5}\n" for n in range(3, 20)))
    app = open_window(lab="measured", trials=1).settle()
    app.window.views.open_any(tmp_path / "a.lvm")
    dialog = app.settle().dialog(ColumnsDialog)
    assert "one number or two. Set “Separator” to none or" in dialog.message.text()
    assert (dialog.text.item(0, 0).text(), ok(dialog).isEnabled()) == ("9,3", False)
    app.choose(dialog.reading.boxes["separator"], "comma")
    app.click(ok(dialog))
    assert app.settle().session.settings.file.name == "a.lvm#separator comma"


@pytest.mark.parametrize(
    ("lab", "values", "key"),
    [
        ("linear", {"matrix": "file"}, "matrix_file"),
        ("gan", {"data": "file", "iterations": 5}, "points_file"),
        ("classical", {"trials": 5, "iterations": 5}, "x_file"),
    ],
)
def test_other_labs_take_a_dropped_table(open_window, file, lab, values, key):
    app = open_window(lab=lab, **values).settle()
    app.window.views.open_any(file)
    app.wait(lambda: app.window.findChild(ColumnsDialog))
    app.click(ok(app.dialog(ColumnsDialog)))
    session = app.refocus().settle().session
    assert (session.entry.name, getattr(session.settings, key).name, session.run.finished) == (
        lab,
        "mine.csv",
        True,
    )
