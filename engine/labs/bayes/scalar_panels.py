"""The scalar scenario on screen: the estimators' curves over the pairs, the posterior, and G(U, X)."""

from collections.abc import Container
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.caches import cached_property, large_cache
from estlab.engine.core.charts import DASHED, Axis, LegendEntry, Line, Mark, Panel, Style, VerticalRule, short
from estlab.engine.core.lab import Table, cell
from estlab.engine.labs.bayes import answers
from estlab.engine.labs.bayes.costs import COSTS, OWN_COST, SQUARED
from estlab.engine.labs.bayes.legend import EXACT_ENTRIES, NEURAL, appearance, own_legend
from estlab.engine.labs.bayes.own import shown_observations
from estlab.engine.labs.bayes.risk_panels import COST_TITLES
from estlab.engine.labs.bayes.scalar import PRIOR_SDS_SHOWN, Scalar
from estlab.engine.labs.bayes.settings import BayesSettings
from estlab.engine.labs.bayes.teaching import Teacher
from estlab.engine.labs.bayes.training import BayesState, Trainer

_MOST_PAIR_DOTS = 700
_FEW_DOTS = 100  # So few are drawn larger and darker.
_DRAWN = slice(None, None, 3)  # Every third point of a curve is enough for the screen.
_EVEN_THETA_POINTS = 160
_UNSEEN_TAIL = 0.001  # This share of the posterior may lie beyond each end of the θ axis.
_HEADROOM = 1.05  # An axis that grows goes at least this factor beyond what it must show.
_AXIS_JUMP = 1.5  # The density axis grows by this factor at a time, so that it mostly stands still.
# The likelihood has no scale of its own, so it fills this share of the density axis.
_LIKELIHOOD_HEIGHT = 0.6

PAIRS = LegendEntry(
    "pairs",
    "Pairs",
    Style("grey", marker="circle", joined=False),
    f"Draws from the joint density. With a fixed set, up to {_MOST_PAIR_DOTS} that the networks learn from.",
)
_NATURE = LegendEntry(
    "nature",
    "Nature's draw",
    Style("ink", marker="star", joined=False),
    "First θ from the prior, then X given θ.",
)
_TRUTH = replace(_NATURE, key="truth", label="True θ")
_PRIOR = LegendEntry("prior", "Prior", Style("grey", weight=0.8), "p(θ).")
_LIKELIHOOD = LegendEntry(
    "likelihood", "Likelihood", Style("amber", DASHED, weight=0.8), "f(X | θ), scaled to fit."
)
_POSTERIOR = LegendEntry("posterior", "Posterior", Style("ink"), "f(θ | X).")


class _Curves(NamedTuple):
    centres: Array  # (points,): of the observations
    x: Array  # (n, points): the observations around each centre
    guesses: dict[str, Array]  # (points,) for each estimator


@large_cache(2)
def _exact_curves(problem: Scalar, offsets: tuple[float, ...], stretch: float) -> _Curves:
    """Give the exact guesses as the observations move together, with these offsets from their centre.

    The curves reach `stretch` times as far as usual.
    """
    centres = problem.grid()
    if stretch > 1:
        middle = centres.mean()
        centres = np.union1d(centres, middle + stretch * (centres - middle))
    x = centres + np.array(offsets)[:, None]
    return _Curves(centres, x, {key: guesses[0] for key, guesses in problem.exact(x).estimates.items()})


@large_cache(2)
def _all_curves(
    trainer: Trainer, problem: Scalar, state: BayesState, offsets: tuple[float, ...], stretch: float
) -> _Curves:
    """Give `_exact_curves` with the networks' added. Only those change as the training goes on."""
    exact = _exact_curves(problem, offsets, stretch)
    neural = {key: guesses[0] for key, guesses in trainer.estimates(state, exact.x).items()}
    return exact._replace(guesses=exact.guesses | neural)


def pair_dots(teacher: Teacher, problem: Scalar) -> Mark:
    """Draw the first of the pairs, with θ against the centre of the observations."""
    theta, x = teacher.known_pairs
    few = theta.shape[1] <= _FEW_DOTS
    centres = problem.centre(x[:, :_MOST_PAIR_DOTS])
    return PAIRS.points(centres, theta[0, :_MOST_PAIR_DOTS], faint=not few, weight=2.2 if few else 1)


class ScalarScene:
    """The observations on screen, and what every estimator makes of them."""

    def __init__(self, trainer: Trainer, problem: Scalar, state: BayesState, settings: BayesSettings) -> None:
        """These settings say which observations are on screen. The trainer's own settings do not."""
        self._trainer = trainer
        self._problem = problem
        self._state = state
        self._settings = settings

        drawn = problem.example(settings.example)
        x = np.array(settings.observations)[:, None] if settings.observations else drawn.x
        offsets = x - problem.centre(x)
        # A drag keeps the offsets, and so finds the curves in the cache.
        self._offsets = tuple(offsets[:, 0].tolist())
        self._x = offsets + settings.observation[0] if settings.observation else x  # (n, 1)
        self._centre = problem.centre(self._x).item()
        chosen_by_user = settings.observation or settings.observations
        self._true_theta = None if chosen_by_user else drawn.theta[0]

        self._posterior = problem.posterior(self._x)
        self._guesses = self._posterior.estimates()

    def _curves(self, stretch: float = 1.0) -> _Curves:
        return _all_curves(self._trainer, self._problem, self._state, self._offsets, stretch)

    def tables(self) -> dict[str, Table]:
        """Give the estimators' curves, and their guesses for the observations on screen."""
        centres, _, curves = self._curves()
        if self._problem.n == 1:
            curves = curves | {key: score.guesses[0] for key, score in self._state.scored().items()}
        curve_rows = []
        for key, curve in curves.items():
            curve_rows += [(x, key, guess) for x, guess in zip(centres.tolist(), curve.tolist(), strict=True)]
        guesses = self._problem.exact(self._x).estimates | self._trainer.estimates(self._state, self._x)
        guess_rows = [(key, cell(guess.item())) for key, guess in guesses.items()]
        return {
            "estimates": Table(("x", "estimator", "estimate"), curve_rows),
            "example": Table(("estimator", "estimate"), guess_rows),
        }

    def panels(self, wanted: Container[str]) -> tuple[Panel, ...]:
        builders = {
            "joint": self._joint_panel,
            "posterior": self._posterior_panel,
            "expected_cost": self._cost_panel,
            "fit": self._fit_panel,
        }
        return tuple(build() for key, build in builders.items() if key in wanted)

    @property
    def _handle(self) -> VerticalRule:
        """Give the line that marks the observations' centre, and that the user drags."""
        name = f"{self._problem.centre_name} = {short(self._centre, 4)}"
        return VerticalRule(name, self._centre, "observation")

    @cached_property
    def _theta_grid(self) -> Array:
        """Give the values of θ at which the posterior and the costs are drawn."""
        prior_low, prior_high = self._problem.prior.span(PRIOR_SDS_SHOWN)
        low = self._posterior.quantile(_UNSEEN_TAIL).item()
        high = self._posterior.quantile(1 - _UNSEEN_TAIL).item()
        if low > prior_high or high < prior_low:
            # The prior is left out of sight, or the posterior would be as thin as a hair.
            span = 2 * low - high, 2 * high - low
        else:
            span = min(prior_low, low), max(prior_high, high)
        # The cells crowd around every peak, however narrow.
        peaks = np.concatenate([self._posterior.cells.left, self._guesses["map"], self._problem.prior.means])
        return np.union1d(np.linspace(*span, _EVEN_THETA_POINTS), peaks.clip(*span))

    def _joint_panel(self) -> Panel:
        """Draw pairs from the joint density, with each estimator's guess as a curve over x."""
        problem = self._problem
        curves = self._curves(self._stretch())
        lines = [self._estimator_line(curves, key) for key in curves.guesses]
        marks = [pair_dots(self._trainer, problem), *lines, *self._own_marks()]
        subtitle = ""
        if self._true_theta is not None:
            marks.append(_NATURE.points(np.array([self._centre]), self._true_theta, size=3))
            subtitle = f"θ = {short(self._true_theta.item(), 4)} was drawn"
        left, right = problem.grid()[[0, -1]]
        margin = 0.02 * (right - left)
        across = min(left, self._centre - margin), max(right, self._centre + margin)
        return Panel(
            "joint",
            "The guess for every x",
            Axis(problem.centre_name),
            Axis("θ"),
            (*marks, self._handle),
            (PAIRS, _NATURE),
            note=self._curve_note,
            subtitle=subtitle,
            frame=(across, problem.prior.span(PRIOR_SDS_SHOWN)),
        )

    def _fit_panel(self) -> Panel:
        """Draw the pairs, with the network for the squared cost on top of the MMSE that it should learn."""
        problem = self._problem
        curves = self._curves()
        exact = self._estimator_line(curves, "mmse")
        network = replace(self._estimator_line(curves, "neural_mmse"), style=NEURAL.style)
        left, right = curves.centres[[0, -1]]
        return Panel(
            "fit",
            "A network learns the MMSE guess from pairs",
            Axis(problem.centre_name),
            Axis("θ, and the guess of it"),
            (pair_dots(self._trainer, problem), exact, network),
            (PAIRS,),
            note=self._curve_note,
            frame=((left, right), problem.prior.span(PRIOR_SDS_SHOWN)),
        )

    @property
    def _curve_note(self) -> str:
        n = self._problem.n
        return f"Along a curve, the {n} observations move together." if n > 1 else ""

    def _stretch(self) -> float:
        """Give the factor by which the curves must be stretched to reach the observations on screen.

        It is a power of 2, so that a drag seldom needs new curves.
        """
        usual = self._problem.grid()
        needed = abs(self._centre - usual.mean()) / (usual[-1] - usual.mean())
        return 2 ** np.ceil(np.log2(_HEADROOM * needed)) if needed > 1 else 1.0

    def _estimator_line(self, curves: _Curves, key: str) -> Line:
        """Draw one curve. A Bayes estimator's is wide and faint, so that its network shows on top of it."""
        name, tags, style = appearance(key, self._settings)
        if key in OWN_COST:
            style = replace(style, weight=2.4, faint=True)
        return Line(
            name, tags, replace(style, marker=None), curves.centres[_DRAWN], curves.guesses[key][_DRAWN]
        )

    def _own_marks(self) -> list[Mark]:
        """Draw each of the user's rules: as a curve if it has one observation, and otherwise as dots."""
        marks: list[Mark] = []
        for key, score in self._state.scored().items():
            entry = own_legend(self._settings)[key]
            centres = self._problem.centre(shown_observations(self._problem))
            if self._problem.n == 1:
                marks.append(entry.line(centres, score.guesses[0], marker=None, weight=1))
            else:
                marks.append(entry.points(centres, score.guesses[0]))
        return marks

    def _posterior_panel(self) -> Panel:
        """Draw the prior, the likelihood and the posterior, with a stem at each of the three guesses."""
        problem = self._problem
        theta = self._theta_grid
        prior = np.exp(problem.prior.log_density(theta))
        posterior = self._posterior.density(theta)
        highest = max(prior.max(), posterior.max(), np.finfo(float).tiny)
        top = _AXIS_JUMP ** np.ceil(np.log(_HEADROOM * highest) / np.log(_AXIS_JUMP))
        log_likelihood = problem.noise.log_density((self._x - theta) / problem.scale).sum(axis=0)
        likelihood = _LIKELIHOOD_HEIGHT * top * np.exp(log_likelihood - log_likelihood.max())

        marks: list[Mark] = [
            _PRIOR.line(theta, prior),
            _LIKELIHOOD.line(theta, likelihood),
            replace(_POSTERIOR.line(theta, posterior), filled=True),
        ]
        for key, guess in self._guesses.items():
            entry = EXACT_ENTRIES[key]
            height = self._posterior.density(guess)
            stem = Style(entry.style.colour, weight=0.7)
            marks.append(Line("", (key,), stem, np.repeat(guess, 2), np.append(0, height)))
            marks.append(entry.points(guess, height, size=4))
        if problem.n > 1:
            floor = np.zeros(problem.n)
            marks.append(_LIKELIHOOD.points(self._x[:, 0], floor, name="Observations", dash=(), weight=1.5))
        if self._true_theta is not None:
            marks.append(_TRUTH.points(self._true_theta, np.zeros(1), size=3))
        return Panel(
            "posterior",
            "What this x says about θ",
            Axis("θ"),
            Axis("Density"),
            (*marks, self._handle),
            (_PRIOR, _LIKELIHOOD, _POSTERIOR, _TRUTH),
            subtitle=f"posterior sd {short(self._posterior.variance.item() ** 0.5, 2)}",
            frame=((theta[0], theta[-1]), (-0.04 * top, top)),
            answer=answers.scalar_guesses(self._posterior, self._guesses),
        )

    def _cost_panel(self) -> Panel:
        """Draw G(U, X) under each cost, with a marker at the guess that is made for that cost."""
        theta = self._theta_grid
        # Errors are measured in prior sds, so that the three costs fit one axis.
        units = self._problem.prior.sd ** np.array([[2], [1], [0]])

        def expected_costs(guesses: Array) -> Array:
            return self._posterior.expected_costs(guesses, self._problem.delta) / units

        curves = expected_costs(theta)
        costs = []
        marks: list[Mark] = []
        for row, (key, guess) in enumerate(self._guesses.items()):
            entry = EXACT_ENTRIES[key]
            cost = LegendEntry(f"{COSTS[row]}_cost", f"{COST_TITLES[row]} cost", Style(entry.style.colour))
            costs.append(cost)
            marks.append(replace(cost.line(theta, curves[row]), tags=(key, cost.key)))
            marks.append(entry.points(guess, expected_costs(guess)[row], size=4))
        top = max(1.6, 1.3 * curves[SQUARED].min())
        return Panel(
            "expected_cost",
            "What each guess costs, for this x",
            Axis("Guess U"),
            Axis("Expected cost G(U, X)"),
            tuple(marks),
            tuple(costs),
            note="Errors are divided by the prior's sd. "
            "MMSE and MAE are at the lowest points of their costs. MAP gets there as δ → 0.",
            frame=((theta[0], theta[-1]), (-0.06, top)),
        )
