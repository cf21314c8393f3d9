import numpy as np
import pytest
from PySide6.QtCore import QLocale, QPoint, QPointF

from estlab.engine.files.resources import presets


def drag_slider(app, key, *shares):
    slider = app.field(key).slider
    app.drag(slider, *(QPoint(round(share * slider.width()), slider.height() // 2) for share in shares))
    return app.settle()


def test_dragging_snr_moves_the_curves_and_undoes_in_one_go(app):
    before = app.curve("mse_vs_n_t", "Generative").y
    snr = drag_slider(app, "snr_db", 0.5, 0.6, 0.7, 0.8).session.settings.snr_db
    assert 35 < snr < 42
    assert app.field("snr_db").entry.text() == f"{snr:g}"
    assert (app.curve("mse_vs_n_t", "Generative").y < before - 10).all()
    app.press("Ctrl+Z")
    assert app.settle().curve("mse_vs_n_t", "Generative").y.tolist() == before.tolist()
    assert not app.window.menus.actions["undo"].isEnabled()
    app.press("Ctrl+Shift+Z")
    assert app.session.settings.snr_db == snr


def test_undo_works_from_the_field_just_typed_in(app):
    app.type("n_t", "50")
    app.press("Ctrl+Z")
    assert (app.session.settings.n_t, app.field("n_t").entry.text()) == (100, "100")


@pytest.mark.parametrize("locale", ["en_US", "de_DE"])
def test_numbers_are_read_in_any_locale(app, locale):
    app.window.setLocale(QLocale(locale))
    for text, value in (("0,3", 0.3), ("1e-4", 1e-4), ("0.001", 0.001)):
        assert app.set("mismatch", text).session.settings.mismatch == value


@pytest.mark.parametrize(
    ("key", "text"), [("n_x", "0"), ("n_y", "1e7"), ("snr_db", "<b>"), ("n_t_sweep", "1, 5")]
)
def test_a_bad_value_gets_a_message_and_the_result_stays(app, key, text):
    frame, field = app.session.playback.frame, app.field(key)
    good = field.entry.text()
    app.type(key, text)
    assert field.message.isVisible()
    assert f"{key} must be" in field.message.text()
    assert "<b>" not in field.message.text()
    assert (field.entry.text(), app.session.playback.frame, app.session.busy) == (text, frame, False)
    app.press("Esc")
    assert (field.entry.text(), field.message.isVisible()) == (good, False)


def test_the_last_estimator_cannot_be_switched_off(open_window):
    app = open_window(estimators=["ridge"]).settle()
    field = app.field("estimators")
    app.click(field.boxes["ridge"])
    assert field.boxes["ridge"].isChecked()
    assert "at least one" in field.message.text()
    app.click(field.boxes["model_based"])
    assert list(app.settle().canvas.legend.chips) == ["ridge", "model_based"]


def test_the_wheel_leaves_an_unfocused_control_alone(app):
    before = app.session.settings
    for control in (
        app.field("snr_db").slider,
        app.field("matrix").box,
        app.window.views.page.form.preset_box,
    ):
        assert not app.wheel(control, -1).isAccepted()
    assert app.session.settings == before


def test_a_focused_slider_keeps_the_arrow_keys(app):
    app.field("n_x").slider.setFocus()
    app.press("Right")
    assert app.session.settings.n_x == 7


def test_settings_appear_only_where_they_apply(app):
    fields = app.window.views.page.form.fields
    assert not any(fields[key].isVisible() for key in ("strength", "bits", "formula", "matrix_seed"))
    app.choose(app.field("nonlinearity").box, "Formula").set("formula", "v^2")
    assert [fields[key].isVisible() for key in ("strength", "bits")] == [True, False]
    g = app.curve("strength", "g")
    assert g.y == pytest.approx(g.x**2)
    assert app.pixels(app.canvas.cards["strength"].plot, "ink") > 50
    assert app.canvas.legend.chips["oracle"].entry.label == "Oracle (best linear)"
    app.choose(app.field("nonlinearity").box, "None")
    assert not app.canvas.cards["strength"].isVisible()


def test_sweeps_switch_on_and_off_and_keep_their_values(app):
    for key in ("mismatch_sweep", "n_t_sweep"):
        app.click(app.field(key).switch)
    assert [panel.key for panel in app.settle().canvas.view.rows[0]] == ["mse_vs_snr_db", "mse_vs_mismatch"]
    assert not app.canvas.cards["mse_vs_n_t"].isVisible()
    app.click(app.field("n_t_sweep").switch)
    assert app.session.settings.n_t_sweep == (15, 100, 400)


def test_overlays_are_labelled(app):
    for key in ("show_training_error", "show_exact", "show_asymptotes", "show_high_snr"):
        app.click(app.field(key).switch)
    assert list(app.settle().canvas.legend.chips)[4:] == [
        "rule_30",
        "rule_31",
        "training_error",
        "asymptote",
        "exact",
    ]


def test_a_preset_fills_the_form(app):
    box, preset = app.window.views.page.form.preset_box, presets()["linear-tall"]
    assert box.currentIndex() == -1
    app.choose(box, preset.title, settle=False)
    assert app.session.settings == preset.experiment().settings
    assert (app.field("n_x").entry.text(), box.currentText()) == ("60", preset.title)


def test_a_preset_opens_the_view_that_shows_its_effect(app):
    box = app.window.views.page.form.preset_box
    app.choose(box, presets()["linear-one-dimension"].title, settle=False)
    app.wait(lambda: "fan" in app.canvas.cards and app.canvas.cards["fan"].isVisible())
    app.choose(box, presets()["linear-few-samples"].title, settle=False)
    app.wait(lambda: not app.canvas.cards["fan"].isVisible())
    assert app.canvas.cards["mse_vs_n_t"].isVisible()


@pytest.mark.parametrize("name", [name for name, preset in presets().items() if preset.view])
def test_a_presets_view_is_one_of_its_labs(name):
    experiment = presets()[name].experiment()
    assert presets()[name].view in {tab.key for tab in experiment.entry.build(experiment.settings).tabs}


def test_a_setting_is_swept_from_beside_its_field(app):
    button = app.window.views.page.form.sweep_buttons["noise_correlation"]
    app.field("noise_correlation")
    app.click(button)
    assert len(app.settle().curve("mse_vs_noise_correlation", "Generative").x) > 8
    app.press("Ctrl+Z")
    assert not app.settle().canvas.cards["mse_vs_noise_correlation"].isVisible()
    assert not button.isChecked()


def test_the_map_is_chosen_in_the_form_and_a_drag_on_it_sets_both_settings(app):
    app.choose(app.field("map").boxes[0], "mismatch m")
    app.choose(app.field("map").boxes[1], "nₜ")
    app.click(app.canvas.heading.buttons["map"])
    plot = app.settle().canvas.cards["map"].plot
    assert app.session.settings.map == ("mismatch", "n_t")
    start, end = (
        plot.getViewBox().mapViewToScene(QPointF(x, np.log10(y))).toPoint()
        for x, y in ((0.9, 300), (0.1, 20))
    )
    app.drag(plot.viewport(), start, end)
    assert (app.settle().session.settings.mismatch, app.session.settings.n_t) == (0.1, 20)
    assert "Mismatched generative beats" in app.canvas.heading.answer.text()
    app.choose(app.field("rivals").boxes[0], "Ridge discriminative")
    assert "Ridge" in app.canvas.heading.answer.text()
    app.choose(app.field("map").boxes[0], "Nothing")
    assert "map" not in app.canvas.heading.buttons


def test_the_drawing_pad_keeps_its_size_where_the_form_only_just_fits(open_window, qtbot):
    window = open_window(lab="gan", data="drawn", iterations=1).settle().window
    form = window.views.page.form
    for title, group in form.groups.items():
        group.header.setChecked(title == "Data")
    qtbot.wait(20)
    just = form.widget().minimumSizeHint().height() + window.height() - form.height()
    widths = set()
    for height in range(just - 20, just + 20, 3):
        window.resize(1280, height)
        qtbot.wait(5)
        widths.add(form.fields["points"].pad.width())
    assert len(widths) == 1
