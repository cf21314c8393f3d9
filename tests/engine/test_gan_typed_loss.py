"""Typed losses, against the built-in ones and against pairs whose optimal D is known."""

import re

import numpy as np
import pytest
from support import begin, panel_of

from estlab.engine.core.errors import InputError
from estlab.engine.core.run import Run
from estlab.engine.files.resources import presets
from estlab.engine.labs.gan.loss_design import design
from estlab.engine.labs.gan.settings import GanSettings
from estlab.engine.labs.gan.typed_loss import typed_loss, typed_term
from estlab.engine.numerics.gan_losses import LOSSES

SPELLED = {
    "cross_entropy": ("log(sigmoid(t))", "log(1 - sigmoid(t))"),
    "least_squares": ("-(1 - t)^2/2", "-t²/2"),
    "exponential": ("-exp(-t/2)", "-exp(t/2)"),
    "hinge": ("min(t - 1, 0)", "-max(0, 1 + t)"),
    "wasserstein": ("t", "-t"),
}


def flaw(phi, psi):
    return design(typed_term(phi), typed_term(psi)).flaw


@pytest.mark.parametrize("name", LOSSES)
def test_a_built_in_loss_typed_out_is_the_same_loss(name):
    typed, built_in, t = typed_loss(*SPELLED[name]), LOSSES[name], np.linspace(-9, 9, 50)
    for ours, theirs in ((typed.phi, built_in.phi), (typed.psi, built_in.psi)):
        assert np.array(ours(t)) == pytest.approx(np.array(theirs(t)), rel=1e-6, abs=1e-7)
    assert typed.is_even_score_unique == built_in.is_even_score_unique
    if built_in.omega:
        assert typed.even_score == pytest.approx(built_in.even_score, abs=1e-3)
    assert flaw(*SPELLED[name]) == design(built_in.phi, built_in.psi).flaw
    assert bool(flaw(*SPELLED[name])) == (name == "wasserstein")


def test_a_typed_loss_trains_as_the_built_in_one_does():
    phi, psi = SPELLED["cross_entropy"]
    typed, built_in = (
        begin("gan", optimiser="sgd", **v).seek(5) for v in ({"loss": "typed", "phi": phi, "psi": psi}, {})
    )
    assert typed.state.g.weights == pytest.approx(built_in.state.g.weights, abs=1e-5)
    assert typed.state.d.weights == pytest.approx(built_in.state.d.weights, abs=1e-5)


@pytest.mark.parametrize(
    ("phi", "psi", "omega"),
    [
        ("t", "-exp(t)", lambda r: -np.log(r)),
        ("-exp(-t)", "-t", lambda r: -np.log(r)),
        ("t", "-t^2/2", lambda r: 1 / r),
        ("-exp(t/2)", "-exp(-t/2)", lambda r: -np.log(r)),  # Its D is −t.
        ("1000 - exp(-t/40)", "-3*exp(t/40)", lambda r: -20 * np.log(3 * r)),
        ("-exp(-20*t)", "-exp(20*t)", lambda r: -np.log(r) / 40),
        ("log(exp(t)/(1 + exp(t)))", "-log(1 + exp(t))", lambda r: -np.log(r)),
        ("-abs(t - 5)", "-abs(t - 3)", lambda r: np.where(r < 1, 5, 3)),
        ("-(1 - sigmoid(t))^2", "-sigmoid(t)^2", lambda r: -np.log(r)),  # It is flat only far from its peaks.
    ],
)
def test_the_optimal_d_of_a_correct_pair_is_derived(phi, psi, omega):
    r = np.array([0.02, 0.3, 0.9, 1.2, 7, 50])
    assert flaw(phi, psi) == ""
    assert typed_loss(phi, psi).omega(r) == pytest.approx(omega(r), rel=1e-3, abs=1e-4)


@pytest.mark.parametrize(
    ("phi", "psi", "reason"),
    [
        ("t", "t", "no best score.*[+]∞"),
        ("-t", "-exp(t)", "no best score.*−∞"),
        ("tanh(t)", "-tanh(t)", "no best score"),
        ("t", "-2*log(1 + exp(t))", r"no best score. Where r = 0\.[45]"),
        ("exp(t)", "-t^2", "no best score.*[+]∞"),
        ("1", "2", "no single best"),
        ("t^2", "t^2", "no single best"),
        ("-t^2", "-t^2", "the same whatever r is"),
        ("-(t - 1)^2", "0", "the same whatever r is"),
        ("-abs(t - 1)", "-abs(t)/3", "the same for every r from 0.00091 to 2.9"),
        ("-(t - 1)^2 + 2*cos(4*t)", "-t^2", "more than one peak"),
        ("-(floor(t) - 1)^2", "-floor(t)^2", "no slope towards its peak"),
        ("-(floor(t) - 1)^2", "-exp(t)", "the same for every r from 0.61"),
        ("-(round(t) - 1)^2", "-round(t)^2", "no slope towards its peak"),
        ("floor(100*t)/100", "-exp(floor(100*t)/100)", "no slope towards its peak"),
        ("-min((t - 5)^2, 9)", "-min((t - 4.9)^2, 9)", "no slope towards its peak"),
    ],
)
def test_a_flawed_pair_is_told_why_and_still_runs(phi, psi, reason):
    assert re.search(reason, flaw(phi, psi))
    run = begin("gan", loss="typed", phi=phi, psi=psi, batch=4).seek(2)
    assert run.index == 2
    assert panel_of(run, "reward").answer == f"Not a correct design. {flaw(phi, psi)}."
    assert not any("nan" in panel_of(run.showing(n), "story").marks[0].name for n in range(11))
    assert all(np.isfinite(panel.limits()).all() for panel in run.view().panels())


@pytest.mark.parametrize(("phi", "psi", "sign"), [("t", "-exp(t)", ""), ("-t", "-exp(-t)", "−")])
def test_against_a_frozen_g_the_learned_d_lies_on_the_derived_one(phi, psi, sign):
    words = "g_steps=0", "r1=0", f"phi={phi}", f"psi={psi}", "ratio=4"
    run = Run.begin(presets()["gan-own-loss"].experiment(words).build()).seek(1000)
    reward, omega = ({mark.name: mark for mark in panel_of(run, key).marks} for key in ("reward", "omega"))
    learned = omega["Learned D"]
    assert np.polyfit(np.log(learned.x), learned.y, 1) == pytest.approx([-1, 0], abs=0.3)
    assert [*reward["Best t"].x, *omega["Best score ω(r)"].y] == pytest.approx([-np.log(4)] * 2, abs=1e-4)
    assert panel_of(run, "reward").answer.startswith("A correct design")
    assert panel_of(run, "omega").y.label == f"Score D = {sign}t"


@pytest.mark.parametrize("key", ["phi", "psi"])
@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("log(t)", "no value or no slope near t = 0. .* sigmoid"),
        ("sqrt(3 - t)", "near t = 3"),
        ("log(D)", "unknown name D: use t"),
        ("", "cannot be read"),
        ("2t", "cannot be read"),
        ("1/0", "no value"),
    ],
)
def test_a_bad_formula_is_refused_at_its_field(key, text, message):
    with pytest.raises(InputError, match=f"^{key} .*{message}") as refusal:
        GanSettings.of({"loss": "typed"}).edited(5, {key: text})
    assert refusal.value.key == key
