"""Every estimator in the two labs has a formula, which typesets and follows the settings."""

import re

import pytest
from support import begin

from estlab.engine.lab_common.own import stand_in
from estlab.engine.lessons.typeset import typeset

NOT_ESTIMATORS = {"truth", "data", "model", "microphone", "near"}
BOUNDS = {"crlb", "fair_limit", "parabola"}
QUICK = {"n": 20, "n_sweep": [], "trials": 2}
# Each case has settings, an entry's key, and what its formula must say under those settings.
CASES = [
    ("bayes", {"code": stand_in(("mine",))}, "mine", "your function"),
    ("classical", QUICK | {"scenario": "information", "code": stand_in(("mine",))}, "mine", "your function"),
    ("bayes", {}, "neural", "new ones in each step"),
    (
        "bayes",
        {"method": "fixed", "pairs": 1200, "optimiser": "plain"},
        "neural",
        "Gradient descent.*1,200 pairs",
    ),
    ("bayes", {"n": 3}, "linear", "mean of the 3 observations"),
    ("bayes", {"noise": "cauchy"}, "linear", "infinite"),
    ("bayes", {"scenario": "radar"}, "linear", "covariance"),
    ("bayes", {"scenario": "interval", "prior_error": -2.0}, "wrong_prior", "= −2.*too low"),
    ("classical", QUICK | {"moments": [1, 4]}, "moments", "= 1 and 4"),
    ("classical", QUICK | {"scenario": "rotation"}, "moments", "five directions"),
    ("classical", QUICK | {"scenario": "formula", "formula": "a + z"}, "crlb", r"\{1\}\{n I\}"),
    ("classical", {"mode": "fit", "n": 20}, "moments", "= 1 and 2"),
    ("classical", QUICK | {"scenario": "mean"}, "exponential", "n\\^2"),
    ("classical", QUICK | {"scenario": "information", "source": "laplace"}, "mle", "median"),
    ("classical", QUICK | {"scenario": "information", "shrink_factor": 0.25}, "shrunken", "= 0.25"),
    ("classical", QUICK | {"scenario": "echo", "step_size": 0.02}, "lms", "is 0.02\\..*largest gains"),
    ("classical", {"scenario": "echo", "far_speaker": "tune"}, "lms", "if that is smaller"),
]


@pytest.mark.parametrize(("lab", "values", "key", "pattern"), CASES)
def test_each_formula_typesets_and_follows_the_settings(lab, values, key, pattern):
    run = begin(lab, **values)
    view = run.seek(run.lab.first).view()
    entries = [entry for entry in view.legend if entry.key not in NOT_ESTIMATORS]
    entries += [entry for panel in view.panels() for entry in panel.legend if entry.formula]
    for entry in entries:
        assert entry.formula.startswith("$$"), entry.key
        assert entry.key in BOUNDS or "**It is told**" in entry.formula
        page = typeset(entry.formula, {})
        assert len(page.pictures) == entry.formula.replace("$$", "$").count("$") // 2
        assert not re.search(r"[$\\]", page.html)
    (chosen,) = (entry for entry in entries if entry.key == key)
    assert re.search(pattern, chosen.formula, re.DOTALL)
