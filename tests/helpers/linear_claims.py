"""Checks every claim in the linear lab's sentences against a simulation that shares no maths with the lab.

A sentence of a form that is not known here fails, so a new one cannot go untested.
"""

import re

import numpy as np
from numpy.linalg import inv, pinv
from plain_linear import SHAPES
from scipy.stats import wishart
from support import finish

from estlab.engine.labs.linear.estimators import ESTIMATORS
from estlab.engine.labs.linear.geometry import geometry_of
from estlab.engine.labs.linear.matrices import blur
from estlab.engine.labs.linear.sweeps import MAP_AXES, SWEEPS

DB = 10 / np.log(10)
SURE = 4  # standard errors
TEST_PAIRS = 1000  # for a nonlinear sensor. A linear one has its exact moments.
KEYS = {estimator.label: key for key, estimator in ESTIMATORS.items()}
SETTINGS = {sweep.name: key for key, sweep in SWEEPS.items()}
NAME = "(" + "|".join(sorted(KEYS, key=len, reverse=True)) + ")"
SETTING = "(" + "|".join(map(re.escape, SETTINGS)) + ")"
NUMBER = r"(−?[\d,]*\.?\d+(?:e[−+]\d+)?)"
AMOUNT = rf"(about )?{NUMBER} dB"


def random_settings(rng, largest):
    """Settings from anywhere on the sliders, with dimensions up to `largest`. Many lie near a peak."""

    def on_log_scale(low, high):
        return float(np.exp(rng.uniform(np.log(low), np.log(high))))

    n_x = round(on_log_scale(1, largest))
    n_y = round(on_log_scale(1, largest))
    near_peak = max(2, int(rng.choice([n_x, n_y]) + rng.integers(-6, 13)))
    others = ["generative_mismatched", "generative_fitted_noise", "ridge", "model_based"]
    others += ["generative_learned_prior", "generative_cautious"]
    estimators = ["oracle", "generative", "discriminative", *(key for key in others if rng.random() < 0.4)]
    values = {
        "seed": int(rng.integers(10**6)),
        "n_x": n_x,
        "n_y": n_y,
        "n_t": near_peak if rng.random() < 0.5 else round(on_log_scale(2, 10_000)),
        "snr_db": round(rng.uniform(-10, 50), 1),
        "matrix": str(rng.choice(["random", "random", "fixed", "identity", "blur"])),
        "signal_variance": on_log_scale(0.01, 10),
        "correlation_length": rng.uniform(0.1, 30),
        "mismatch": round(rng.random(), 2),
        "estimators": estimators,
        "rivals": rng.choice(estimators, 2, replace=False).tolist(),
        "snr_shift_sweep": [-10, 0, 20],
        "auto_shrinkage": False,
        "shrinkage": on_log_scale(1e-6, 1),
        "map": rng.choice([key for key in MAP_AXES if key not in ("n_x", "n_y")], 2, replace=False).tolist(),
    }
    sometimes = {
        "mean_mismatch": (-3, 3),
        "noise_mismatch_db": (-20, 20),
        "noise_correlation": (0, 0.99),
        "signal_mean": (-5, 5),
        "noise_mean": (-5, 5),
        "snr_shift_db": (-20, 20),
    }
    for key, (low, high) in sometimes.items():
        if rng.random() < 0.3:
            values[key] = round(rng.uniform(low, high), 2)
    if n_x + n_y <= 10 and rng.random() < 0.25:  # Raw pairs are slow, so these stay small.
        values["nonlinearity"] = str(rng.choice(list(SHAPES)))
        values["strength"] = round(rng.random(), 2)
        values["n_t"] = min(values["n_t"], 200)
        values["n_t_sweep"] = [8, 12, 16, 24, 40, 70, 120, 200]
    return values


class Simulation:
    """Each estimator's error in each trial, from the textbook's formulas. A column is one pair."""

    def __init__(self, s, trials, matrix=None):
        self.s = s
        self.trials = trials
        self.rng = np.random.default_rng(0)
        self.h = np.broadcast_to(self.matrix() if matrix is None else matrix, (trials, s["n_x"], s["n_y"]))
        self.cov = s["signal_variance"] * correlations(s["n_y"], np.exp(-1 / s["correlation_length"]))
        self.mean = np.full((s["n_y"], 1), s["signal_mean"])
        self.noise = 10 ** (-s["snr_db"] / 10)
        self.train = self.sample(s["n_t"])
        self.training_noise = self.noise
        self.noise *= 10 ** (-s["snr_shift_db"] / 10)  # From here on, it is the noise in use.
        self.test = self.population() if s["nonlinearity"] == "none" else self.sample(TEST_PAIRS)

    def matrix(self):
        n_x, n_y = self.s["n_x"], self.s["n_y"]
        fixed = {
            "fixed": np.random.RandomState(12).randn(n_x, n_y),
            "identity": np.eye(n_x, n_y),
            "blur": blur(n_x, n_y, 1),
        }
        return fixed.get(self.s["matrix"], self.rng.normal(size=(self.trials, n_x, n_y)))

    def pairs(self, white, means=True):
        s = self.s
        y = np.linalg.cholesky(self.cov) @ white[:, : s["n_y"]] + (self.mean if means else 0)
        colour = np.linalg.cholesky(correlations(s["n_x"], s["noise_correlation"]))
        noise = self.noise**0.5 * colour @ white[:, s["n_y"] :] + (s["noise_mean"] if means else 0)
        power = np.trace(self.h @ (self.cov + self.mean @ self.mean.T) @ self.h.mT, axis1=1, axis2=2)
        scale = np.sqrt(power / s["n_x"])[:, None, None]
        u = self.h @ y
        return (1 - s["strength"]) * u + s["strength"] * scale * SHAPES[s["nonlinearity"]](
            u / scale
        ) + noise, y

    def population(self):
        size = self.s["n_x"] + self.s["n_y"]
        identity = np.broadcast_to(np.eye(size), (self.trials, size, size))
        return *self.pairs(np.zeros((self.trials, size, 1))), *self.pairs(identity, means=False)

    def sample(self, count):
        """The means of x and y, and columns whose products sum to their covariances."""
        size = self.s["n_x"] + self.s["n_y"]
        if self.s["nonlinearity"] == "none" and count > 3 * size:
            scatter = wishart(count - 1, np.eye(size)).rvs(self.trials, self.rng)
            mean = self.rng.normal(size=(self.trials, size, 1)) / count**0.5
            return *self.pairs(mean), *self.pairs(np.linalg.cholesky(scatter / count), means=False)
        x, y = self.pairs(self.rng.normal(size=(self.trials, size, count)))
        x_bar, y_bar = x.mean(2, keepdims=True), y.mean(2, keepdims=True)
        return x_bar, y_bar, (x - x_bar) / count**0.5, (y - y_bar) / count**0.5

    def model(self, key):
        """What a generative rule believes: H, the noise's mean and variance, and the prior's moments."""
        s = self.s
        x_bar, y_bar, x, y = self.train
        if key == "model_based":
            return self.h, s["noise_mean"], self.noise, self.mean, self.cov
        h = x @ pinv(y, 1e-11)
        cov, mean, noise = self.cov, self.mean, self.noise
        if key == "generative_mismatched":
            cov = (1 - s["mismatch"]) * cov + s["mismatch"] * np.eye(s["n_y"])
            mean = mean + s["mean_mismatch"]
            noise = noise * 10 ** (s["noise_mismatch_db"] / 10)
        if key == "generative_learned_prior":
            cov, mean = y @ y.mT, y_bar
        if key == "generative_cautious":
            # Each row of H has a Gaussian posterior, with this covariance.
            entry_variance = squares(h @ y) / (s["n_x"] * squares(y))
            of_mean = self.training_noise / s["n_t"]
            doubt = inv(y @ y.mT / of_mean + np.eye(s["n_y"]) / entry_variance)
            h = x @ y.mT @ doubt / of_mean
            spread = cov + (mean - y_bar) @ (mean - y_bar).mT
            noise = noise + of_mean + (spread * doubt).sum((1, 2), keepdims=True)
        return h, x_bar - h @ y_bar, noise, mean, cov

    def residuals(self):
        """Columns whose products sum to the fitted covariance of the noise in use."""
        _, _, x, y = self.train
        return (x - x @ pinv(y, 1e-11) @ y) * (self.noise / self.training_noise) ** 0.5

    def claims(self, key):
        """The training error of a discriminative rule, or the trace of a generative one's posterior."""
        gain, _, _ = self.rule(key)
        if key in ("discriminative", "ridge"):
            _, _, x, y = self.train
            return squares(gain @ x - y).ravel()
        h, _, _, _, cov = self.model(key)
        return np.trace(cov - gain @ h @ cov, axis1=1, axis2=2)

    def rule(self, key):
        """The gain, and the point (x, y) that the rule passes through."""
        s = self.s
        x_bar, y_bar, x, y = self.test if key == "oracle" else self.train
        eye = np.eye(s["n_x"])
        if key in ("oracle", "discriminative"):
            return y @ pinv(x, 1e-11), x_bar, y_bar
        if key == "ridge":
            penalty = s["shrinkage"] * (x**2).sum((1, 2), keepdims=True) / s["n_x"]
            return y @ x.mT @ inv(x @ x.mT + penalty * eye), x_bar, y_bar
        h, offset, noise, mean, cov = self.model(key)
        if key == "generative_fitted_noise":
            root = np.linalg.cholesky(cov)
            inverse = pinv(np.concatenate([h @ root, self.residuals()], axis=2), 1e-11)
            return root @ inverse[:, : s["n_y"]], h @ mean + offset, mean
        return cov @ h.mT @ inv(h @ cov @ h.mT + noise * eye), h @ mean + offset, mean

    def risk(self, gain, x_at, y_at):
        x_mean, y_mean, x, y = self.test
        return ((gain @ x - y) ** 2).sum((1, 2)) + ((gain @ (x_mean - x_at) + y_at - y_mean) ** 2).sum((1, 2))

    def errors(self, key):
        errors = self.risk(*self.rule(key))
        if key == "oracle" and self.s["nonlinearity"] != "none":  # It was fitted to the test pairs.
            return errors * TEST_PAIRS / (TEST_PAIRS - self.s["n_x"] - 1)
        return errors

    def bias_share(self, key):
        """The share of the excess over the oracle that the average rule keeps."""
        gain, x_at, y_at = self.rule(key)
        average = self.risk(gain.mean(0), 0, (y_at - gain @ x_at).mean(0)).mean()
        floor = self.errors("oracle").mean()
        return (average - floor) / (self.errors(key).mean() - floor)


def squares(matrices):
    return (matrices**2).sum((1, 2), keepdims=True)


def correlations(size, neighbour):
    return neighbour ** abs(np.subtract.outer(range(size), range(size)))


def lead(winner, loser):
    """By how many dB the first mean lies below the second, and the standard error of that."""
    paired = loser / loser.mean() - winner / winner.mean()
    return DB * np.log(loser.mean() / winner.mean()), DB * paired.std() / len(paired) ** 0.5


def number(text):
    return float(text.replace("−", "-").replace(",", ""))


class Claims:
    """The sentences of one finished run. Each method checks one form, and raises if it is false."""

    def __init__(self, values, trials):
        run = finish(**values)
        self.settings = run.lab.settings
        self.answers = {panel.key: panel.answer for panel in run.lab.view(run.state).panels()}
        self.run_trials = run.state.errors.count
        self.trials = trials
        self.simulations = {}
        self.leader = self.trailer = self.opponent = None
        self.matrix = self.shift = None
        self.forms_seen = []

    def check(self):
        """Check every sentence, and list the names of the forms that they had."""
        for key in ("mse_vs_n_t", "mse_vs_snr_shift_db", "claims", "map", "pairs", "priors"):
            if key == "pairs":
                self.matrix = geometry_of(self.settings).told.matrix[0]
                self.simulations = {}
            rest = self.answers.get(key, "")
            while rest:
                try:
                    rest = self.check_start(rest)
                except AssertionError as error:
                    raise AssertionError(f"{self.answers[key]!r} at {rest!r}: {error}") from None
        return self.forms_seen

    def check_start(self, text):
        for pattern, check in FORMS:
            if found := re.match(pattern, text):
                check(self, *found.groups())
                self.forms_seen.append(check.__name__)
                return text[found.end() :].lstrip(" .,")
        raise AssertionError("no check knows this form")

    def simulation(self, **changes):
        key = tuple(changes.items())
        if key not in self.simulations:
            self.simulations[key] = Simulation(dict(self.settings) | changes, self.trials, self.matrix)
        return self.simulations[key]

    def errors(self, name, **changes):
        return self.simulation(**changes).errors(KEYS[name])

    def slack(self, stderr):
        """The dB by which the run and the simulation may differ by chance."""
        return SURE * stderr * (1 + self.trials / self.run_trials) ** 0.5 + 1e-6

    def assert_not_behind(self, winner, loser):
        db, stderr = lead(winner, loser)
        assert db > -SURE * stderr - 1e-6, f"the lead is {db:.3f} ± {stderr:.3f} dB"

    def beats(self, winner, loser, about, size):
        self.assert_gap(self.errors(winner), self.errors(loser), about, size)
        self.leader, self.trailer = winner, loser

    def beats_by_median(self, winner, loser, about, size):
        both = np.array([self.errors(winner), self.errors(loser)])
        db = DB * np.diff(np.log(np.median(both, axis=1))).item()
        resamples = np.random.default_rng(0).integers(self.trials, size=(50, self.trials))
        stderr = DB * np.diff(np.log(np.median(both[:, resamples], axis=2)), axis=0).std()
        assert db > -SURE * stderr
        assert abs(db - number(size)) < self.slack(stderr) + 0.05 + 0.05 * db, f"{db:.3f} ± {stderr:.3f} dB"

    def may_be_chance(self, winner, loser, about, size):
        db, stderr = lead(self.errors(winner), self.errors(loser))
        assert abs(db) < 2 * self.slack(stderr) + 0.002, f"the lead is {db:.3f} ± {stderr:.3f} dB"

    def are_level(self, first, second):
        db, stderr = lead(self.errors(first), self.errors(second))
        assert abs(db) < 0.01 + SURE * stderr, f"the lead is {db:.3f} ± {stderr:.3f} dB"

    def has_infinite_mean(self, name):
        """The mean of an inverse Wishart matrix is infinite unless it has two degrees of freedom to spare."""
        n_x, n_t = self.settings.n_x, self.settings.n_t
        if KEYS[name] == "ridge":
            assert n_x * (n_t - 1) <= 2
        else:
            assert KEYS[name] in ("discriminative", "generative_fitted_noise")
            assert n_x <= n_t <= n_x + 2

    def needs_about(self, name, count):
        """A fifth fewer pairs are too few, and a fifth more are enough."""
        count, target = number(count), self.errors(self.leader)
        assert count > self.settings.n_t
        self.assert_not_behind(target, self.errors(name, n_t=max(self.settings.n_t, int(count / 1.2))))
        self.assert_not_behind(self.errors(name, n_t=int(np.ceil(count * 1.2))), target)

    def matches_from(self, name, count):
        """It is behind a little before that count, and stays ahead from a little after it."""
        count, target = number(count), self.errors(self.leader)
        for more in (int(np.ceil(count * 1.2)), int(3 * count)):
            self.assert_not_behind(self.errors(name, n_t=more), target)
        if int(count / 1.2) > self.settings.n_x + 4:  # Nearer to the peak, no simulation finds the mean.
            self.assert_not_behind(target, self.errors(name, n_t=int(count / 1.2)))

    def assert_gap(self, lower, higher, about, size):
        self.assert_not_behind(lower, higher)
        db, stderr = lead(lower, higher)
        allowed = self.slack(stderr) + 0.05 + (0.1 * db if about else 0)
        assert abs(db - number(size)) < allowed, f"the gap is {db:.3f} ± {stderr:.3f} dB"

    def names_shift(self, size, side):
        self.shift = 0.0 if size is None else number(size) * {"more": -1, "less": 1}[side]

    def is_behind_oracle(self, name, about, size):
        assert self.shift == self.settings.snr_shift_db
        self.assert_gap(self.errors("Oracle"), self.errors(name), about, size)

    def is_worse_than_unshifted(self, name, about, size):
        unshifted = self.errors(name, snr_shift_db=0)
        self.assert_gap(unshifted, self.errors(name, snr_shift_db=self.shift), about, size)

    def claims_wrongly(self, name, about, size, side):
        claimed, real = self.simulation().claims(KEYS[name]), self.errors(name)
        self.assert_gap(*((claimed, real) if side == "little" else (real, claimed)), about, size)

    def claims_rightly(self, name, bound):
        db, stderr = lead(self.simulation().claims(KEYS[name]), self.errors(name))
        assert abs(db) < number(bound) + SURE * stderr, f"the gap is {db:.3f} ± {stderr:.3f} dB"

    def claims_no_error(self, name):
        assert np.median(self.simulation().claims(KEYS[name])) < 1e-9 * self.errors(name).mean()

    def has_entries(self, count):
        assert number(count) == self.settings.n_y

    def needs_at_most(self, name, count):
        self.assert_not_behind(self.errors(name, n_t=int(number(count))), self.errors(self.leader))

    def does_not_match(self, name, count):
        self.assert_not_behind(self.errors(self.leader), self.errors(name, n_t=int(number(count))))

    def names_opponent(self, opponent):
        self.opponent = self.leader if opponent == "it" else opponent

    def wins_at(self, name, value):
        key = SETTINGS[name]
        change = {key: type(getattr(self.settings, key))(number(value))}
        self.assert_not_behind(self.errors(self.trailer, **change), self.errors(self.opponent, **change))

    def wins_once(self, name, side, value):
        """It loses a little before that value, and wins from a little after it to the sweep's end."""
        key, value = SETTINGS[name], number(value)
        swept = self.settings.swept(key) or self.settings.map_values(key)
        if SWEEPS[key].axis.log:
            below, above = int(value / 1.2), int(np.ceil(value * 1.2))
        else:
            below, above = value - 0.07 * np.ptp(swept), value + 0.07 * np.ptp(swept)
        below, above = {key: max(below, swept[0])}, {key: min(above, swept[-1])}
        before, after = (below, above) if side == "above" else (above, below)
        self.assert_not_behind(self.errors(self.opponent, **before), self.errors(self.trailer, **before))
        for beyond in (after, {key: swept[-1] if side == "above" else swept[0]}):
            self.assert_not_behind(self.errors(self.trailer, **beyond), self.errors(self.opponent, **beyond))

    def wins_on_every_curve(self):
        for key in ("snr_db", "n_t"):
            for value in self.settings.swept(key)[::4]:
                change = {key: value}
                self.assert_not_behind(
                    self.errors(self.leader, **change), self.errors(self.trailer, **change)
                )

    def wins_on_the_map(self, name, only_decided):
        """The corners are cells. Unless every cell is claimed, some may be undecided."""
        (other,) = {ESTIMATORS[key].label for key in self.settings.compared} - {name}
        x_key, y_key = self.settings.map
        xs, ys = self.settings.map_values(x_key), self.settings.map_values(y_key)
        corners = [{x_key: x, y_key: y} for x in (xs[0], xs[-1]) for y in (ys[0], ys[-1])]
        for corner in [] if only_decided else corners:
            self.assert_not_behind(self.errors(name, **corner), self.errors(other, **corner))

    def is_off_the_map(self):
        spans = {key: self.settings.map_values(key) for key in self.settings.map}
        assert not all(min(span) <= getattr(self.settings, key) <= max(span) for key, span in spans.items())

    def changes_nothing(self, name):
        for rival in self.settings.compared:
            label = ESTIMATORS[rival].label
            np.testing.assert_allclose(
                self.errors(label, **{SETTINGS[name]: 0.37}), self.errors(label), rtol=1e-4
            )

    def has_excess(self, name, size, unit, cause):
        errors, oracle = self.errors(name), self.errors("Oracle")
        excess = errors.mean() / oracle.mean() - 1
        stderr = (errors - oracle).std() / self.trials**0.5 / oracle.mean()
        said = number(size) / 100 if unit.startswith("%") else number(size) - 1
        assert abs(said - excess) < 0.35 * excess + SURE * stderr, (
            f"the excess is {excess:.3g} ± {stderr:.1g}"
        )
        if stderr < 0.05 * excess:
            shares = {"mostly from variance": (-1, 0.5), "mostly from bias": (0.5, 2)}
            low, high = shares.get(cause, (0.2, 0.8))
            assert low < self.simulation().bias_share(KEYS[name]) < high

    def leaves_share(self, percent):
        """The plane is that of the two largest errors of the oracle."""
        simulation = self.simulation()
        _, _, x, y = simulation.test
        errors = simulation.rule("oracle")[0] @ x - y
        variances, axes = np.linalg.eigh((errors @ errors.mT).mean(0))
        plane = axes[:, -2:]
        share = variances[-2:].sum() / np.trace(plane.T @ simulation.cov @ plane)
        is_tied = len(variances) > 2 and variances[-3] > 0.95 * variances[-2]  # Then the plane is arbitrary.
        assert is_tied or abs(number(percent) / 100 / share - 1) < 0.1, f"the share is {share:.3g}"

    def claims_nothing(self, *names):
        """These words only withhold a verdict, lead into one, or state a theorem."""


FORMS = [
    (rf"(?:But )?{NAME} beats {NAME} by {AMOUNT}", Claims.beats),
    (rf"By their medians, {NAME} beats {NAME} by {AMOUNT}", Claims.beats_by_median),
    (rf"{NAME} leads {NAME} by {AMOUNT}, which may still be chance", Claims.may_be_chance),
    (rf"{NAME} and {NAME} are level", Claims.are_level),
    (rf"{NAME} has an infinite mean error(?: here)?", Claims.has_infinite_mean),
    (rf"{NAME} needs about {NUMBER} pairs to match it", Claims.needs_about),
    (rf"{NAME} matches it from about {NUMBER} pairs on", Claims.matches_from),
    (rf"With (?:the same|{NUMBER} dB (more|less)) noise in use", Claims.names_shift),
    (rf"(?:and )?{NAME} is {AMOUNT} behind(?: the oracle)?", Claims.is_behind_oracle),
    (rf"{NAME} is {AMOUNT} worse than with no shift", Claims.is_worse_than_unshifted),
    (rf"{NAME} claims {AMOUNT} too (little|much) error", Claims.claims_wrongly),
    (rf"{NAME} is right to within {NUMBER} dB", Claims.claims_rightly),
    (rf"{NAME} claims no error at all", Claims.claims_no_error),
    ("These trials cannot tell whether the claims are right", Claims.claims_nothing),
    (rf"y has {NUMBER} entries, and the plots show two directions of it", Claims.has_entries),
    (rf"{NAME} needs at most {NUMBER} pairs to match it", Claims.needs_at_most),
    (rf"{NAME} does not match it with {NUMBER} pairs either", Claims.does_not_match),
    (rf"(?:but|{NAME[1:]} beats (it|{NAME[1:]}", Claims.names_opponent),
    (rf"(?:or )?at {SETTING} = {NUMBER}(?: dB)?", Claims.wins_at),
    (rf"(?:or )?once {SETTING} goes (above|below) about {NUMBER}(?: dB)?", Claims.wins_once),
    ("It does so at every point of these curves", Claims.wins_on_every_curve),
    (rf"On (?:this|the) map, {NAME} wins in every (decided )?cell", Claims.wins_on_the_map),
    ("Your setting is off the map", Claims.is_off_the_map),
    (rf"With these settings, {SETTING} changes neither error", Claims.changes_nothing),
    (
        rf"{NAME} has about {NUMBER}(% more error than the oracle| times the oracle's error), ([a-z ]+)",
        Claims.has_excess,
    ),
    (
        rf"Once it has seen x, the oracle is left with {NUMBER}% of the prior's variance(?: in these two)?",
        Claims.leaves_share,
    ),
    (rf"{NAME} leads {NAME} by {AMOUNT}, but rare large errors could change that", Claims.claims_nothing),
    (rf"(?:The medians of )?{NAME} and {NAME} are too close to tell apart", Claims.claims_nothing),
    (
        rf"{NAME} (?:has no|needs more training sets for a) reliable mean error(?: here)?",
        Claims.claims_nothing,
    ),
    ("The hardest direction of y is the one in which the oracle errs most", Claims.claims_nothing),
    ("For one draw of the random H:|No linear rule has a smaller error ellipse", Claims.claims_nothing),
]
