"""Every claim in the GAN lab's sentences and equations, at random settings, against plain calculations."""

import re
from functools import partial

import autograd.numpy as anp
import numpy as np
import pytest
from autograd import elementwise_grad, grad
from plain_gan import PLAIN_TERMS, plain_network, sigmoid
from scipy import optimize, stats
from support import begin, panel_of

from estlab.engine.cli.printing import main_answer
from estlab.engine.lab_common.points.mixtures import CENTRES
from estlab.engine.lab_common.points.verdict import verdict
from estlab.engine.lab_common.training_curves import percent
from estlab.engine.labs.gan.settings import GanSettings

# The formulas as typed, and as functions of the raw score. The second pair scores real data low.
TYPED = [
    ("t", "-exp(t)", lambda t: t, lambda t: -anp.exp(t)),
    ("-t", "-exp(-t)", lambda t: -t, lambda t: -anp.exp(-t)),
    ("-t^2", "-t^2", lambda t: -(t**2), lambda t: -(t**2)),
]
MIRRORED, FLAWED = TYPED[1:]


def numbers(text):
    text = re.sub(r"(?<=\d),(?=\d{3})", "", text).replace("− ", "-").replace("−", "-")
    return [float(number) for number in re.findall(r"-?\d+(?:\.\d+)?(?:e[-+]?\d+)?", text)]


def close(expected, digits=3):
    """Allow for the digits that are printed, and for single precision."""
    return pytest.approx(expected, rel=0.6 * 10.0 ** (1 - digits), abs=2e-5)


def random_settings(seed):
    rng = np.random.default_rng(seed)

    def one_of(*options):
        return options[rng.integers(len(options))]

    values = {}
    for key, setting in GanSettings.declared().items():
        control = setting.control
        if setting.is_list or control.file or control.group == "Run" or key == "show_diagram":
            continue
        if control.options:
            values[key] = one_of(*control.options)
        elif setting.kind is bool:
            values[key] = rng.random() < 0.3
        elif control.limits:
            low, high = control.slider or control.limits
            drawn = np.exp(rng.uniform(*np.log([low, high]))) if control.log else rng.uniform(low, high)
            values[key] = round(drawn) if setting.kind is int else float(drawn)
    losses = list(GanSettings.setting("loss").control.options)
    phi, psi, *_ = TYPED[seed // len(losses) % len(TYPED)]
    values |= {"seed": seed, "loss": losses[seed % len(losses)], "phi": phi, "psi": psi}
    values |= {"data": values["data"].replace("file", "drawn"), "batch": one_of(1, 2, 4, values["batch"])}
    # These are the corners that a uniform draw would miss.
    for key in ("r1", "lipschitz", "average", "g_rate", "decay_after", "waves_after", "d_steps"):
        values[key] = one_of(0, *[values[key]] * 3)
    if not values["d_steps"]:
        values["g_steps"] = max(values["g_steps"], 1)
    if rng.random() < 0.25:
        values |= {"data": "gaussian", "latent_size": 1, "g_depth": 0, "d_depth": 0, "batch": one_of(1, 2)}
    return values


class PlainGame:
    """The networks and losses of some settings, in double precision, with autograd for their gradients."""

    def __init__(self, run):
        s = self.settings = run.lab.settings
        self.dimensions = run.lab.trainer.data.dimensions
        self.frequencies = run.lab.trainer.discriminator.frequencies.astype(float) if s.d_waves else None
        g_sizes = [s.latent_size, *[s.g_width] * s.g_depth, self.dimensions]
        self.generate = partial(plain_network, g_sizes, s.g_activation)
        self.typed = next(pair for pair in TYPED if pair[0] == s.phi) if s.loss == "typed" else None
        # The lab plays the mirrored pair in −t, which makes it the first pair.
        played = TYPED[0] if self.typed is MIRRORED else self.typed
        self.phi, self.psi = played[2:] if played else PLAIN_TERMS[s.loss]
        if s.loss == "cross_entropy":
            self.phi, self.psi = lambda t: -anp.logaddexp(0, -t), lambda t: -anp.logaddexp(0, t)
        self.output = sigmoid if s.loss == "cross_entropy" else lambda t: t
        self.lipschitz = s.lipschitz if s.loss == "wasserstein" else 0
        self.has_threshold = s.loss != "wasserstein" and self.typed is not FLAWED
        self.even = optimize.minimize_scalar(lambda t: -self.phi(t) - self.psi(t), bounds=(-3, 3)).x
        self.threshold = 0.5 if s.loss == "least_squares" else 0

    def score(self, d, x):
        s = self.settings
        if s.d_waves:
            angles = anp.dot(self.frequencies, x)
            x = anp.concatenate([x, 0.2 * anp.sin(angles), 0.2 * anp.cos(angles)])
        return plain_network([len(x), *[s.d_width] * s.d_depth, 1], s.d_activation, d, x)[0]

    def d_loss(self, d, real, fake):
        return -anp.mean(self.phi(self.score(d, real))) - anp.mean(self.psi(self.score(d, fake)))

    def penalty(self, d, real, fake, mix):
        slope = elementwise_grad(partial(self.score, d))
        between = anp.sqrt(anp.sum(slope(fake + mix * (real - fake)) ** 2, axis=0) + 1e-300)
        r1 = self.settings.r1 / 2 * anp.sum(slope(real) ** 2) / len(mix)
        return r1 + self.lipschitz * anp.mean(anp.maximum(between - 1, 0) ** 2)

    def g_term(self, t):
        return self.psi(t) if self.settings.generator_loss == "minimax" else -self.phi(t)

    def g_loss(self, g, d, z):
        return anp.mean(self.g_term(self.score(d, self.generate(g, z))))

    def evaluate(self, formula, real=None, fake=None, penalty=None):
        """Give the value of a printed formula, from the raw scores of a batch."""
        code = formula.replace("\N{NO-BREAK SPACE}", " ").replace("−", "-").replace("²", "**2")
        code = code.replace("D(G(z))", "(fake)").replace("D(x)", "(real)")
        code = re.sub(r"\b(mean|E) ", "", code).replace("φ", "f").replace("ψ", "p")
        names = {"log": np.log, "exp": np.exp, "max": np.maximum, "penalty": penalty}
        names |= {"f": self.typed[2], "p": self.typed[3]} if self.typed else {}
        names |= {name: self.output(t) for name, t in (("real", real), ("fake", fake)) if t is not None}
        return np.mean(eval(code, names))


def story(run, phase):
    (panel,) = run.lab.view(run.state, phase, {"story"}).panels()
    return panel.marks[0].name, panel.marks[0].equations


def check_aims(run, game):
    s = game.settings
    real, fake = np.random.default_rng(0).normal(0, 2, (2, 50))
    d_aim, g_aim = story(run, 0)[1]
    assert (d_aim == "D is frozen", g_aim == "G is frozen") == (not s.d_steps, not s.g_steps)
    if s.d_steps:
        penalty = 7 if s.r1 or game.lipschitz else 0
        raised = np.mean(game.phi(real) + game.psi(fake)) - penalty
        assert game.evaluate(d_aim.removeprefix("D raises "), real, fake, 7) == pytest.approx(raised)
    if s.g_steps:
        _, verb, formula = g_aim.split(" ", 2)
        lowered = {"lowers": 1, "raises": -1}[verb] * game.evaluate(formula, fake=fake)
        assert lowered == pytest.approx(np.mean(game.g_term(fake)))


def check_gradient_and_step(run, first, update, gradient, before, after):
    """Check the last two phases of an update, given the plain gradient and the losses around the step."""
    lines = story(run, first + 3)[1]
    printed = numbers(lines[-1].rsplit("=")[-1])
    expected = gradient if len(gradient) <= 4 else [np.linalg.norm(gradient)]
    assert printed == pytest.approx(expected, abs=6e-3 * np.linalg.norm(gradient) + 1e-5)

    words, lines = story(run, first + 4)
    old, new = update.before.weights, update.after.weights
    assert ("too small to change" in words) == (old == new).all()
    if "stays at" in words:
        assert numbers(words) * 2 == close([before, after])
    elif "from" in words:
        assert numbers(words) == close([before, after])
        assert ("falls" in words) == (numbers(words)[1] < numbers(words)[0])
    s = run.lab.settings
    rate = (s.d_rate if update.player == "D" else s.g_rate) * min(1, (s.decay_after or 3) / 3) ** 2
    assert ("Adam" in lines[0]) == (s.optimiser == "adam")
    if len(old) > 4:
        assert numbers(lines[1]) == close([rate, np.linalg.norm(new - old)])
    else:
        start, step = lines[1].split(" − ")
        step = numbers(step)
        step = step[0] * np.array(step[1:]) if s.optimiser == "sgd" else step
        assert numbers(start) == close(old)
        assert step == close(old - new, digits=2)


def check_update_of_d(run, game, update, noise):
    s = game.settings
    g, d = run.state.g.weights.astype(float), update.before.weights.astype(float)
    real, fake = noise.real.astype(float), game.generate(g, noise.d_latent)
    on_real, on_fake = game.score(d, real), game.score(d, fake)
    assert numbers(story(run, 1)[0]) == [s.batch, s.batch]

    words, lines = story(run, 2)
    assert ("believes" in words) == game.has_threshold
    if game.has_threshold:
        believed, fooled = (on_real > game.threshold).sum(), (on_fake > game.threshold).sum()
        assert numbers(words) == [believed, s.batch, fooled, s.batch]
    else:
        assert numbers(words)[0] * (1 if "above" in words else -1) == close(on_real.mean() - on_fake.mean())
    if lines[0].startswith("mean"):
        assert numbers(" ".join(lines)) == close([game.output(on_real).mean(), game.output(on_fake).mean()])
    else:
        assert len(d) == 2
        assert numbers(lines[1]) == close(d)

    words, (formula, addition) = story(run, 3)
    loss, penalty = game.d_loss(d, real, fake), game.penalty(d, real, fake, noise.mix)
    assert numbers(words) == close([loss, -game.phi(game.even) - game.psi(game.even)])
    assert ("before the penalty" in words) == bool(s.r1 or game.lipschitz)
    if np.abs([on_real, on_fake]).max() < 20:  # Beyond that, 1 − sigmoid(t) loses its digits here.
        assert game.evaluate(formula.removeprefix("L_D = "), on_real, on_fake, penalty) == close(
            loss + penalty
        )
    *parts, total = numbers(addition)
    expected = [-game.phi(on_real).mean(), -game.psi(on_fake).mean(), penalty]
    assert parts == close(expected[: len(parts)])
    assert total == close(loss + penalty)

    clauses = story(run, 4)[0].split(", and ")
    for clause, term, scores in zip(clauses, (game.phi, game.psi), (on_real, on_fake), strict=True):
        said = sum(numbers(clause)) * (-1 if "down" in clause else 1)
        assert said == close(elementwise_grad(term)(scores).mean(), digits=2)

    gradient = grad(lambda d: game.d_loss(d, real, fake) + game.penalty(d, real, fake, noise.mix))(d)
    if s.d_waves and run.index < s.waves_after:
        gradient[run.lab.trainer.discriminator.wave_weights] = 0
    after = game.d_loss(update.after.weights.astype(float), real, fake)
    check_gradient_and_step(run, 1, update, gradient, loss, after)


def check_update_of_g(run, game, update, d):
    s = game.settings
    first = 5 * s.d_steps + 1
    g, z = update.before.weights.astype(float), update.latent
    scores = game.score(d, game.generate(g, z))
    assert numbers(story(run, first)[0]) == [s.batch]

    words = story(run, first + 1)[0]
    if game.has_threshold:
        assert numbers(words) == [(scores > game.threshold).sum(), s.batch]
    else:
        assert numbers(words) == close([scores.mean()])

    words, (line,) = story(run, first + 2)
    loss = game.g_loss(g, d, z)
    levels = [] if s.loss in ("hinge", "wasserstein") else [game.g_term(game.even)]
    assert numbers(words) == close([loss, *levels])
    _, formula, *_, total = line.split(" = ")
    assert numbers(total) == close([loss])
    if np.abs(scores).max() < 20:
        assert game.evaluate(formula, fake=scores) == close(loss)

    assert numbers(story(run, first + 3)[0]) == [len(g)]
    (stage,) = run.lab.view(run.state, first + 3, {"stage"}).panels()
    arrows = next(mark for mark in stage.marks if mark.name == "G's gradient")
    tails = np.array([arrows.x, arrows.y])[: game.dimensions] / run.lab.trainer.data.scale
    uphill = elementwise_grad(lambda x: game.g_term(game.score(d, x)))(tails)
    assert ((np.array([arrows.dx, arrows.dy])[: game.dimensions] * uphill).sum(axis=0) <= 1e-12).all()

    after = game.g_loss(update.after.weights.astype(float), d, z)
    check_gradient_and_step(run, first, update, grad(game.g_loss)(g, d, z), loss, after)


def calm_run(values):
    """Run two iterations. Near divergence, rounding decides the numbers, so it is calmed first."""
    for _ in range(8):
        run = begin("gan", **values).seek(3)
        if not run.halted and np.nanmax(np.abs(run.state.log.array())) < 1e3:
            break
        values |= {key: values[key] / 10 for key in ("d_rate", "g_rate", "g_start", "r1")}
    return run.seek(2)


@pytest.mark.filterwarnings("ignore::RuntimeWarning", "ignore:Output seems independent")
@pytest.mark.parametrize("seed", range(36))
def test_each_phase_says_what_plain_arithmetic_finds(seed):
    run = calm_run(random_settings(seed))
    game, s = PlainGame(run), run.lab.settings
    noises = run.lab.draw(2)
    updates = list(run.lab.trainer.updates(run.state, noises))

    check_aims(run, game)
    d = run.state.d
    if s.d_steps:
        check_update_of_d(run, game, updates[0], noises[0])
        d = updates[s.d_steps - 1].after
    if s.g_steps:
        check_update_of_g(run, game, updates[s.d_steps], d.weights.astype(float))

    answers = run.view().answers()
    is_correct = game.typed is not FLAWED and (s.loss != "wasserstein" or s.lipschitz > 0)
    assert answers["reward"].startswith("Not a correct") != is_correct
    assert ("the plots show −t" in answers["reward"]) == (game.typed is MIRRORED)
    samples = partial(game.generate, run.state.average.astype(float))
    check_verdict(answers["distance"], run, lambda z: samples(z) * run.lab.trainer.data.scale)
    assert ("averaged G" in answers["distance"]) == (s.average > 0)
    assert ("Lately" in answers["scores"]) == (s.d_steps > 0)
    if s.d_steps:
        lately = numbers(answers["scores"].partition("Lately")[2])
        assert lately == pytest.approx(run.state.log.array()[:, 2:4].mean(axis=0), abs=0.0051)


def blobs_of(samples, law):
    """Give the good samples of each mode as rows, and the modes that are covered."""
    apart = np.linalg.norm(samples.T[:, None] - law.centres.T, axis=2)
    count = law.centres.shape[1]
    blobs = [samples.T[(apart.argmin(axis=1) == k) & (apart[:, k] < 3 * law.sd)] for k in range(count)]
    return blobs, [k for k in range(count) if 5 * count * len(blobs[k]) >= samples.shape[1]]


def widths_of(samples, law):
    blobs, covered = blobs_of(samples, law)
    narrowest = {
        k + 1: np.linalg.svd(blobs[k] - blobs[k].mean(axis=0), compute_uv=False)[-1] for k in covered
    }
    return {k: size / np.sqrt(len(blobs[k - 1]) - 1) / law.sd for k, size in narrowest.items()}


def sliced(a, b):
    angles = np.pi * (np.arange(16) + 0.5) / 16
    directions = np.column_stack([np.cos(angles), np.sin(angles)]) if len(a) == 2 else np.ones((1, 1))
    return np.mean([stats.wasserstein_distance(way @ a, way @ b) for way in directions])


def check_verdict(words, run, generate):
    data = run.lab.trainer.data
    samples = generate(data.held_noise)
    if not data.has_modes:
        sets = np.split(data.held_real, 6, axis=1)
        floors = [sliced(sets[i], sets[j]) for i in range(6) for j in range(i)]
        distance = sliced(samples[:, :1000], sets[0])
        assert ("as close" in words) == (distance <= max(floors))
        assert numbers(words) == (
            [] if "as close" in words else close([distance / np.mean(floors)], digits=2)
        )
        return

    blobs, covered = blobs_of(samples[:, :1000], data.law)
    count, share, *rest = re.split(r"(?<=\.) ", words)
    missing = len(blobs) - len(covered)
    assert numbers(count) == [missing, len(blobs)] if missing else "are found" in count
    assert numbers(share) == pytest.approx([sum(map(len, blobs)) / 10], abs=0.6)
    widths = widths_of(samples[:, -2500:], data.law) if covered else {}
    assert bool(rest) == bool(widths)
    if not widths:
        return
    *thinness, figures = rest
    real = list(widths_of(data.held_real[:, -2500:], data.law).values())
    thinnest = min(widths, key=widths.get)
    spread = np.median(list(widths.values()))
    expected = [spread, widths[thinnest], thinnest] if len(widths) > 1 else [spread]
    assert numbers(figures) == pytest.approx(expected, abs=0.006)
    if len(widths) > 1 and spread < 0.75 * np.median(real):
        assert thinness == ["The modes are too thin."]
    else:
        assert thinness == ([f"Mode {thinnest} is too thin."] if widths[thinnest] < 0.75 * min(real) else [])


@pytest.mark.parametrize("seed", range(24))
def test_the_verdict_is_true_of_generators_with_known_faults(seed):
    """Short runs find few modes, so these are real samples with some modes lost or squeezed."""
    rng = np.random.default_rng(seed)
    name = ["ring8", "grid25", "two_gaussians", "gaussian"][seed % 4]
    run = begin("gan", data=name, seed=seed, mode_sd=10 ** rng.uniform(-2, -0.3), data_sd=rng.uniform(0.1, 2))
    judge, law = run.lab.trainer.judge, run.lab.trainer.data.law
    count = law.centres.shape[1]
    kept = rng.permutation(count)[: rng.choice([1, max(count - 1, 1), count, count])]
    squeezes = np.where(rng.random(count) < rng.choice([0, 0.2, 1]), rng.uniform(0.1, 0.7, count), 1)

    def generate(z):
        modes = kept[(np.abs(z[0] * 1e4) % len(kept)).astype(int)]
        offsets = np.array([squeezes[modes] * z[0], z[1]])[: len(law.centres)]
        return law.centres[:, modes] + law.sd * offsets

    check_verdict(verdict(judge, judge.quality(generate), "G's", in_full=True), run, generate)


def test_one_thin_mode_is_named_though_the_median_hides_it():
    judge = begin("gan").lab.trainer.judge

    def generate(z):
        modes = np.arange(z.shape[1]) % 8
        return CENTRES["ring8"][:, modes] + 0.02 * z * [np.where(modes == 2, 0.46, 1), np.ones(len(modes))]

    assert verdict(judge, judge.quality(generate), "G's").endswith(" Mode 3 is too thin.")
    words = verdict(judge, judge.quality(generate), "G's", in_full=True)
    assert re.search(r"A typical mode has 0\.9\d .* and the thinnest 0\.4\d \(mode 3\)\.$", words)


def test_the_verdict_the_curve_the_table_and_the_enlarged_mode_give_one_width():
    run = begin("gan", mode_sd=0.15, batch=64).seek(300)
    words = panel_of(run, "modes").answer
    assert main_answer(run) == words
    spread, thinnest, mode = numbers(re.search(r"A typical mode.*?mode \d", words)[0])
    curve = next(mark for mark in panel_of(run, "modes").marks if mark.name == "Spread")
    assert curve.y[-1] == run.lab.summary(run.state).rows[0][4] == pytest.approx(spread, abs=0.005)
    assert not any(numbers(entry.label) for entry in panel_of(run, "modes").legend)
    enlarged = run.branch(type(run.lab)(run.lab.settings.changed({"mode": int(mode)})), 300)
    assert numbers(panel_of(enlarged, "one_mode").answer)[0] == thinnest


def test_a_d_with_waves_is_not_worked_by_hand():
    run = begin("gan", data="gaussian", latent_size=1, g_depth=0, d_depth=0, batch=2, d_waves=True)
    assert "pipeline" in [panel.key for panel in run.showing(4).view().panels()]


@pytest.mark.parametrize(("share", "text"), [(0, "0%"), (0.004, "0.4%"), (0.9998, "99.9%"), (1, "100%")])
def test_a_share_reads_as_all_or_none_only_if_it_is(share, text):
    assert percent(share) == text
