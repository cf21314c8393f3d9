"""One entry in the table of learners serves the linear lab and the measured one."""

from dataclasses import replace

import numpy as np
import pytest

import estlab
from estlab.engine.core.run import Run
from estlab.engine.lab_common.estimators import DISCRIMINATIVE, LEARNERS
from estlab.engine.labs import LABS
from estlab.engine.labs.linear.estimators import ESTIMATORS
from estlab.engine.labs.measured import fitting
from estlab.engine.numerics import linear
from estlab.engine.numerics.calibration import Calibration


def least_squares(pairs, told):
    weights = np.linalg.lstsq(np.c_[pairs.x, np.ones(len(pairs.x))], pairs.y)[0]
    return lambda x: x @ weights[:-1] + weights[-1]


@pytest.mark.parametrize("how", [{}, {"fit": least_squares, "needs_pairs": True}], ids=["moments", "pairs"])
@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("linear", {"n_x": 4, "n_y": 3, "snr_sweep": [], "n_t_sweep": []}),
        ("measured", {"n_t": 150, "n_t_sweep": [150]}),
    ],
)
def test_a_new_entry_runs_in_both_labs(monkeypatch, name, values, how):
    new = replace(DISCRIMINATIVE, key="new", **how)
    monkeypatch.setitem(ESTIMATORS, "new", new)
    monkeypatch.setattr(fitting, "LEARNERS", (*LEARNERS, new))
    settings = LABS[name].settings.of({**values, "trials": 2})
    lab = LABS[name].build(settings.model_copy(update={"estimators": ("discriminative", "new")}))
    run = Run.begin(lab).seek(lab.steps)
    table = lab.summary(run.state)
    old, found = (row[table.columns.index("median")] for row in table.rows)
    assert found == pytest.approx(old, rel=1e-5)
    assert "new" in [entry.key for entry in run.view().legend]


@pytest.mark.parametrize("count", [3, 40])
@pytest.mark.parametrize("key", ["generative", "generative_mismatched", "discriminative"])
def test_the_forms_for_measured_rows_are_the_same_rules(key, count):
    rng = np.random.default_rng(count)
    data = Calibration(rng.normal(size=(count, 5)), rng.normal(size=(count, 2)) @ [[1, 1], [0, 1]])
    study = fitting.TableStudy(LABS["measured"].settings.of({"mismatch": 0.5}))
    shared = ESTIMATORS[key].fit(data.training_set, study.told(data))
    np.testing.assert_allclose(study.weights(key, data), shared.gain.T, atol=1e-7)


@pytest.mark.parametrize("case", ["two rows", "constant x", "constant y", "no noise", "equal targets"])
def test_the_cautious_rule_takes_measured_rows_that_show_too_little(case):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(9, 5)), rng.normal(size=(9, 2))
    cases = {
        "two rows": (x[:2], y[:2]),
        "constant x": (0 * x, y),
        "constant y": (x, 0 * y),
        "no noise": (y @ x[:2], y),
        "equal targets": (y[:, [0]] + 1e-3 * x, y[:, [0, 0]]),
    }
    data = Calibration(*cases[case])
    study = fitting.TableStudy(LABS["measured"].settings.of({"estimators": ["generative_cautious"]}))
    # In each case the fit has no error to allow for.
    np.testing.assert_allclose(study.weights("generative_cautious", data), data.generative(), atol=1e-4)


@pytest.mark.parametrize("count", [3, 40])
def test_the_librarys_cautious_rule_is_the_labs(count):
    rng = np.random.default_rng(count)
    x, y, root = rng.normal(size=(count, 5)), rng.normal(size=(count, 4)), rng.normal(size=(4, 4))
    deviations = [(rows - rows.mean(0)) / count**0.5 for rows in (x, y)]
    data = linear.TrainingSet.of_deviations(x.mean(0), y.mean(0), *deviations, count)
    expected = linear.generative_cautious(data, linear.Prior.of(np.ones(4), root @ root.T), 0.5, 0.5)
    rule = estlab.generative(x, y, np.ones(4), root @ root.T, 0.25, cautious=True)
    np.testing.assert_allclose(rule(x), expected(x), atol=1e-9)


@pytest.mark.parametrize("count", [3, 40])
def test_with_no_prior_the_librarys_generative_rule_learns_it_as_the_lab_does(count):
    rng = np.random.default_rng(count)
    x, y = rng.normal(size=(count, 5)), 2 + rng.normal(size=(count, 4))
    deviations = [(rows - rows.mean(0)) / count**0.5 for rows in (x, y)]
    data = linear.TrainingSet.of_deviations(x.mean(0), y.mean(0), *deviations, count)
    expected = linear.generative_learned_prior(data, 0.5)
    np.testing.assert_allclose(estlab.generative(x, y, noise_variance=0.25)(x), expected(x), atol=1e-9)
    with pytest.raises(estlab.InputError, match="noise_variance must be given"):
        estlab.generative(x, y)


def test_the_librarys_cautious_rule_turns_with_complex_rows():
    """Mixing the entries of y by a unitary matrix, and the prior with them, must mix the estimates alike."""
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(8, 5)), rng.normal(size=(8, 3))
    turn, _ = np.linalg.qr(rng.normal(size=(3, 3)) + 1j * rng.normal(size=(3, 3)))
    mean, covariance = np.ones(3), np.diag([1.0, 2, 3])
    real = estlab.generative(x, y, mean, covariance, 0.5, cautious=True)
    turned = estlab.generative(
        x, y @ turn.T, turn @ mean, turn @ covariance @ turn.conj().T, 0.5, cautious=True
    )
    np.testing.assert_allclose(turned(x), real(x) @ turn.T, atol=1e-9)
