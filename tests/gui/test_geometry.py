from PySide6.QtCore import QPointF


def test_dragging_a_pair_moves_the_learned_lines_and_keeps_the_run(open_window):
    app = open_window(n_x=1, n_y=1, n_t=10, snr_db=0).settle()
    app.canvas.show_tab("why")
    state, plot = app.settle().session.run.state, app.canvas.cards["pairs"].plot
    before = {name: app.curve("pairs", name).y.tolist() for name in ("Oracle", "Discriminative")}
    pairs, ((_, right), (bottom, _)) = app.curve("pairs", "Training pairs"), plot.panel.limits()
    places = (pairs.x[2], pairs.y[2]), (0.8 * right, 0.7 * bottom), (0.8 * right, 0.8 * bottom)
    box = plot.getViewBox()
    app.wait(lambda: abs(box.width() - box.height()) < 1)  # The plot turns square after its card is laid out.
    app.drag(plot.viewport(), *(plot.mapFromScene(box.mapViewToScene(QPointF(*place))) for place in places))
    app.settle()
    assert abs(app.curve("pairs", "Training pairs").y[2] / bottom - 0.8) < 0.02
    assert app.curve("pairs", "Oracle").y.tolist() == before["Oracle"]
    assert app.curve("pairs", "Discriminative").y.tolist() != before["Discriminative"]
    assert app.session.run.state is state
    app.press("N")
    assert (app.session.settings.example, app.session.settings.moved) == (2, ())


def test_training_sets_keep_coming_until_the_view_is_left_and_one_undo_takes_them_back(app):
    app.canvas.show_tab("why")
    app.settle().press("Shift+N")
    app.wait(lambda: app.session.settings.example >= 3)
    app.canvas.show_tab("curves")
    switch = next(action for action in app.window.views.page.own_actions if action.isCheckable())
    app.wait(lambda: not switch.isChecked())
    app.press("Ctrl+Z")
    assert app.session.settings.example == 1
