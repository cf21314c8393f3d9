import pytest
from PySide6.QtWidgets import QDialog, QTextBrowser

from estlab.engine import cli


def test_a_saved_experiment_reopens_and_reruns_to_the_exported_table(app, tmp_path):
    app.type("n_t", "40", enter=False)
    app.press("Ctrl+T")
    app.answer_file_dialog(tmp_path / "mein Versuch ä")
    saved = tmp_path / "mein Versuch ä.toml"
    app.set("n_t", "9").press("Ctrl+O")
    app.answer_file_dialog(saved)
    assert app.field("n_t").entry.text() == "40"
    app.press("Ctrl+Shift+E")
    app.answer_file_dialog(tmp_path / "window.csv")
    assert cli.main(["run", str(saved), "--out", str(tmp_path / "out")], None) == 0
    assert (tmp_path / "window.csv").read_bytes() == (tmp_path / "out/mse.csv").read_bytes()


def test_opening_an_experiment_looks_at_no_other_lab(app, tmp_path):
    (tmp_path / "mine.toml").write_text('lab = "linear"\nn_x = 3\ntrials = 10\n')
    app.window.workspace.labs.entries = None  # Each look at a lab would import it, on the window's thread.
    app.window.views.open_any(tmp_path / "mine.toml")
    app.wait(lambda: app.session.settings.n_x == 3)


def test_a_bad_file_is_refused_and_nothing_changes(app, tmp_path):
    (tmp_path / "bad.toml").write_text('lab = "linear"\nn_x = 3\n"<i>snr" = 1\n')
    frame = app.session.playback.frame
    app.press("Ctrl+O")
    app.answer_file_dialog(tmp_path / "bad.toml")
    assert "<i>snr is not a setting" in app.dismiss_message()
    assert (app.session.playback.frame, app.session.settings.n_x) == (frame, 6)


@pytest.mark.parametrize(("keys", "name"), [("Ctrl+Shift+E", "a.xlsx"), ("Ctrl+T", "a.csv")])
def test_no_export_lies_about_its_format(app, tmp_path, keys, name):
    app.press(keys)
    app.settle().answer_file_dialog(tmp_path / name)
    assert "must end in" in app.dismiss_message()
    assert not list(tmp_path.glob("a.*"))


@pytest.mark.parametrize("name", ["mine", "SNR 0.5"])
def test_an_added_suffix_replaces_a_file_only_when_told_to(app, tmp_path, name):
    file = tmp_path / f"{name}.csv"
    file.write_text("mine")
    for answer, start in (("Cancel", "mine"), ("Replace it", "sweep,")):
        app.press("Ctrl+Shift+E")
        app.settle().answer_file_dialog(tmp_path / name)
        assert file.name in app.answer(answer)
        assert file.read_text().startswith(start)


def test_an_export_never_replaces_what_the_lab_reads(app, tmp_path):
    points = "u,v\n" + "".join(f"{n % 7},{n * n % 11 + n / 9}\n" for n in range(60))
    (tmp_path / "mine.csv").write_text(points)
    (tmp_path / "a.toml").write_text('lab = "gan"\ndata = "file"\npoints_file = "mine.csv"\niterations = 2')
    app.window.views.open_any(tmp_path / "a.toml")
    app.settle().refocus().press("Ctrl+Shift+E")
    app.settle().answer_file_dialog(tmp_path / "mine")
    app.answer("Replace it")
    assert "which the lab reads" in app.dismiss_message()
    assert (tmp_path / "mine.csv").read_text() == points


def test_remembers_its_layout_but_not_a_presentation(open_window):
    first = open_window().settle()
    first.field("trials")
    for keys in ("F1", "Ctrl+Shift+D", "F5"):
        first.press(keys)
    first.window.close()
    window = open_window().window
    assert (window.views.panes.shows("lesson"), window.views.panes.shows("settings"), window.theme.dark) == (
        True,
        True,
        True,
    )
    assert window.views.page.form.groups["Run"].header.isChecked()


def test_starts_with_damaged_preferences(open_window, tmp_path):
    (tmp_path / "window.ini").write_bytes(
        b"[General]\ngeometry=7\npanes=@ByteArray(x)\nscheme=a,b\nshow_settings=\xff"
    )
    app = open_window().settle()
    assert app.window.views.panes.shows("settings")
    assert app.session.run.finished


def test_every_action_has_a_key_of_its_own(app):
    actions = [a for menu in app.window.menus.menus.values() for a in menu.actions() if not a.isSeparator()]
    keys = [key.toString() for action in actions if action.isVisible() for key in action.shortcuts()]
    assert all(action.shortcuts() for action in actions)
    assert len(keys) == len(set(keys))
    app.press("Ctrl+K")
    assert "Draw another" in app.window.findChild(QDialog).findChild(QTextBrowser).toPlainText()
