"""The formulas that the GAN lab's legend opens."""

import numpy as np
import pytest
from scipy.optimize import minimize_scalar

from estlab.engine.core.run import Run
from estlab.engine.labs import LABS
from estlab.engine.labs.gan.formulas import OPTIMAL_SCORES
from estlab.engine.lessons.text import parse_lesson
from estlab.engine.numerics.gan_losses import LOSSES

AS_PYTHON = {
    r"\frac{1}{1 + r}": lambda r: 1 / (1 + r),
    r"-\log r": lambda r: -np.log(r),
    r"\operatorname{sign}(1 - r)": lambda r: np.sign(1 - r),
}


def formulas(**values):
    entry = LABS["gan"]
    lab = entry.build(entry.settings.of({"data": "gaussian", "iterations": 1} | values))
    return {each.key: each.formula for each in Run.begin(lab).view({"stage"}).legend if each.formula}


@pytest.mark.parametrize("name", OPTIMAL_SCORES)
@pytest.mark.parametrize("ratio", [0.2, 3.0])
def test_the_printed_optimal_d_earns_the_most(name, ratio):
    loss = LOSSES[name]

    def cost(t):
        return -(loss.phi(np.array([t])).value + ratio * loss.psi(np.array([t])).value).item()

    best = minimize_scalar(cost, bounds=(-9, 9), method="bounded").x
    assert loss.output(best) == pytest.approx(AS_PYTHON[OPTIMAL_SCORES[name]](ratio), abs=1e-3)


@pytest.mark.parametrize("loss", [*LOSSES, "typed"])
def test_they_typeset_and_follow_the_settings(loss):
    found = formulas(loss=loss, r1=0, generator_loss="minimax")
    parse_lesson("# Formulas\n\n" + "\n\n".join(found.values()), "formulas", None, strict=True)
    assert ("optimal" in found) == (loss != "wasserstein")
    assert ("penalty" in found["d"]) == (loss == "wasserstein")
    assert r"\min_G" in found["generated"] or loss == "wasserstein"


def test_the_non_saturating_generator_raises_phi():
    assert r"\max_G \; \mathbb{E}_z\, \phi(t)" in formulas()["generated"]


@pytest.mark.parametrize(("loss", "has_middle"), [("cross_entropy", True), ("wasserstein", False)])
def test_the_ground_has_a_middle_only_where_d_has_a_threshold(loss, has_middle):
    entry = LABS["gan"]
    view = Run.begin(entry.build(entry.settings.of({"loss": loss}))).view({"stage"})
    assert ("d_even" in view.in_rows()[0].tags()) == has_middle
    assert ("d_even" in view.curves()) == has_middle
