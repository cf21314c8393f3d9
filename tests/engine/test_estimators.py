"""One entry in the table of learners serves the linear lab and the measured one."""

from dataclasses import replace

import numpy as np
import pytest

from estlab.engine.core.run import Run
from estlab.engine.lab_common.estimators import DISCRIMINATIVE, LEARNERS
from estlab.engine.labs import LABS
from estlab.engine.labs.linear.estimators import ESTIMATORS
from estlab.engine.labs.measured import fitting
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
    study = fitting.Study(LABS["measured"].settings.of({"mismatch": 0.5}))
    shared = ESTIMATORS[key].fit(data.training_set, study.told(data))
    np.testing.assert_allclose(study.weights(key, data), shared.gain.T, atol=1e-7)
