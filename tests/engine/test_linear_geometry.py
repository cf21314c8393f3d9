import numpy as np
import pytest

from estlab.engine.core.charts import Touch
from estlab.engine.core.errors import InputError
from estlab.engine.labs.linear.geometry import DRAWN_PAIRS, _pooled, geometry_of
from estlab.engine.labs.linear.geometry_panels import geometry_panels
from estlab.engine.labs.linear.settings import LinearSettings
from estlab.engine.labs.linear.why_panels import dragged
from estlab.engine.numerics.linear import TrainingSet

ONE = {"n_x": 1, "n_y": 1, "matrix": "identity", "n_t": 12, "snr_db": 0, "signal_variance": 4}
KEYS = {"pairs", "fan", "split", "priors", "errors"}


def panels(settings):
    return {panel.key: panel for panel in geometry_panels(settings, KEYS)}


def mark(panel, name):
    return next(mark for mark in panel.marks if mark.name == name)


def slope_and_offset(line):
    return np.polyfit(line.x, line.y, 1)


def test_the_lines_are_the_textbook_fits_to_the_points_drawn_also_after_a_drag():
    start = LinearSettings.of(ONE | {"noise_mean": 2, "signal_mean": -1})
    moved = start.changed(dragged(start, Touch("pair", (0, 0), (5, -4), False, point=3)))
    for settings in (start, moved):
        panel = panels(settings)["pairs"]
        x, y = (pairs := mark(panel, "Training pairs")).x, pairs.y
        assert slope_and_offset(mark(panel, "Discriminative")) == pytest.approx(np.polyfit(x, y, 1))
        h, mu = np.polyfit(y, x, 1)
        gain = 4 * h / (4 * h**2 + 1)
        assert slope_and_offset(mark(panel, "Generative")) == pytest.approx([gain, -1 - gain * (mu - h)])
        assert slope_and_offset(mark(panel, "Oracle")) == pytest.approx([0.8, -1 - 0.8])
    assert (x[3], y[3]) == pytest.approx((5, -4))
    assert panels(start)["pairs"].frame == panel.frame


def test_a_dragged_pair_lands_under_the_mouse_in_many_dimensions_and_others_stay():
    settings = LinearSettings.of({"n_x": 6, "n_y": 4, "n_t": 30, "direction": 2, "snr_db": 0})
    before = mark(panels(settings)["pairs"], "Training pairs")
    for point, place in ((0, (0.9, 0.1)), (5, (0.2, -0.3)), (0, (-0.5, 0.4))):
        settings = settings.changed(dragged(settings, Touch("pair", (0, 0), place, False, point)))
    after = mark(panels(settings)["pairs"], "Training pairs")
    assert [*after.x[[0, 5]], *after.y[[0, 5]]] == pytest.approx([-0.5, 0.2, 0.4, -0.3], abs=1e-5)
    assert after.x[6:].tolist() == before.x[6:].tolist()


def test_the_fan_holds_the_lines_that_were_shown_before():
    def gap(number, name):
        return mark(panels(LinearSettings.of(ONE | {"example": number}))["fan"], name).y

    earlier = np.concatenate([gap(number, "Generative") for number in (1, 2)])
    np.testing.assert_allclose(gap(3, "Generative, earlier")[-len(earlier) :], earlier)


def test_pairs_that_are_not_drawn_count_through_their_moments():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(50, 3)) + np.arange(50)[:, None], rng.normal(size=(50, 2))
    rest = _pooled(x[20:], y[20:], None)
    rest = TrainingSet(**{k: v[None] if isinstance(v, np.ndarray) else v for k, v in vars(rest).items()})
    data, covariance = _pooled(x[:20], y[:20], rest), np.cov(x.T, y.T, bias=True)
    np.testing.assert_allclose(data.x_mean, x.mean(axis=0))
    np.testing.assert_allclose(data.x_root @ data.x_root.T, covariance[:3, :3])
    np.testing.assert_allclose(data.explained @ data.y_root.T, covariance[:3, 3:])
    panel = panels(LinearSettings.of(ONE | {"n_t": 10**6}))["pairs"]
    assert len(mark(panel, "Training pairs").x) == DRAWN_PAIRS
    assert slope_and_offset(mark(panel, "Discriminative"))[0] == pytest.approx(0.8, abs=4 * 0.0004)


def test_bias_and_variance_agree_with_a_plain_loop():
    rng, sets, n = np.random.default_rng(5), 40_000, ONE["n_t"]
    y = 2 * rng.normal(size=(sets, n))
    x = y + rng.normal(size=(sets, n))
    dx, dy = x - x.mean(1, keepdims=True), y - y.mean(1, keepdims=True)
    h = (dx * dy).sum(1) / (dy**2).sum(1)
    slope = (dx * dy).sum(1) / (dx**2).sum(1)
    lines = {
        "discriminative": (slope, y.mean(1) - slope * x.mean(1)),
        "generative_mismatched": (gain := h / (h**2 + 1), -gain * (x.mean(1) - h * y.mean(1))),
    }
    geometry = geometry_of(LinearSettings.of(ONE))
    for key, (gain, offset) in lines.items():
        spread = 5 * (gain - gain.mean()) ** 2 + offset**2
        excess = 5 * (gain - 0.8) ** 2 + offset**2
        split, errors = geometry.splits[key], 4 / np.sqrt(geometry.split_sets)
        assert split.floor == pytest.approx(0.8)
        assert split.variance == pytest.approx(spread.mean(), abs=errors * spread.std())
        assert split.squared_bias == pytest.approx(5 * (gain.mean() - 0.8) ** 2, abs=errors * excess.std())


def test_a_rule_with_no_mean_gets_no_split():
    shown = panels(LinearSettings.of({"n_x": 8, "n_y": 2, "n_t": 9}))
    row = next(row for row in shown["split"].marks[0].rows if row.label == "Discriminative")
    assert np.isnan(row.values[:3]).all()
    assert "Discriminative has an infinite mean error" in shown["pairs"].answer


def test_the_sensors_curve_is_the_sensor():
    curve = mark(panels(LinearSettings.of(ONE | {"nonlinearity": "tanh"}))["pairs"], "Sensor's curve")
    np.testing.assert_allclose(curve.x, 2 * np.tanh(curve.y / 2), atol=1e-9)


def test_the_posterior_ellipse_is_that_of_bayes_rule_and_holds_95_percent():
    settings = LinearSettings.of({"n_x": 2, "n_y": 2, "matrix": "identity", "snr_db": 0})
    ring = mark(panels(settings)["priors"], "Posterior")
    around = np.array([ring.x - ring.x[:-1].mean(), ring.y - ring.y[:-1].mean()])
    precision = np.linalg.inv([[1, np.exp(-0.2)], [np.exp(-0.2), 1]]) + np.eye(2)
    np.testing.assert_allclose((around * (precision @ around)).sum(axis=0), -2 * np.log(0.05), rtol=1e-3)


@pytest.mark.parametrize(
    "values",
    [
        {"n_x": 1, "n_y": 5, "n_t": 2, "direction": 9},
        {"n_x": 5, "n_y": 1, "n_t": DRAWN_PAIRS + 2, "nonlinearity": "sign"},
        {"n_x": 3, "n_y": 3, "nonlinearity": "abs", "estimators": ["ridge", "model_based"]},
        {"n_x": 2, "n_y": 4, "matrix": "identity", "correlation_length": 0, "estimators": ["oracle"]},
        {"n_x": 4, "n_y": 4, "snr_db": 80, "moved": [0, 1, 1, 500, 1, 1]},
    ],
)
def test_the_corners_have_finite_pictures(values):
    for panel in panels(LinearSettings.of(values)).values():
        assert np.isfinite(panel.limits()).all()
        assert all(low < high for low, high in panel.limits())


def test_an_incomplete_move_is_refused():
    with pytest.raises(InputError, match="three numbers"):
        LinearSettings.of({"moved": [1, 2]})
