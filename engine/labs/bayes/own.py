"""The user's own estimators. Each is fitted to the pairs in the plot, and scored like the rest."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.errors import InputError
from estlab.engine.core.own_jobs import RuleJob
from estlab.engine.lab_common.own import own_names, own_result
from estlab.engine.labs.bayes.costs import COSTS
from estlab.engine.labs.bayes.problems import Problem, Scalar
from estlab.engine.labs.bayes.risk_nodes import Nodes
from estlab.engine.numerics.sampling import stream
from estlab.engine.numerics.tally import Tally

_OWN_STREAM = 5
_REPEATS, _DOTS = 16, 300
_FAR = 10.0 ** np.arange(5, 9)  # in widths of the whole problem
_COST_POWERS = np.array([2, 1, 0])  # Each cost grows as this power of a large error.


class OwnScore(NamedTuple):
    """The state keeps it, so that saved work shows it without running any code."""

    risks: Array  # under each cost
    errors: Array  # their standard errors, or 0 where nothing is simulated
    guesses: Array  # (entries of θ, columns of `shown_observations`)


def shown_observations(problem: Problem) -> Array:
    """With one observation a rule is a curve over a grid. With more, it is shown on some fresh draws."""
    if isinstance(problem, Scalar) and problem.settings.n == 1:
        return problem.grid()[None]
    return problem.sample(stream(problem.settings.seed, _OWN_STREAM, 0), _DOTS)[1]


def unscored(problem: Problem) -> dict[str, OwnScore]:
    """Give zeros of the right shapes, for the state before the first step."""
    risks = np.zeros(len(COSTS))
    return {
        name: OwnScore(risks, risks, np.zeros((len(problem.units), shown_observations(problem).shape[1])))
        for name in own_names(problem.settings.code)
    }


def own_scores(problem: Problem, theta: Array, x: Array) -> dict[str, OwnScore]:
    """Fit each estimator to these pairs, whose samples are columns."""
    s = problem.settings
    if not (names := own_names(s.code)):
        return {}
    judged = _judged(problem)
    parts = [shown_observations(problem), *(nodes.x for nodes in judged)]
    seed, exact = int(stream(s.seed, _OWN_STREAM, 1).integers(2**32)), [problem.exact(n.x) for n in judged]
    scores, ends = {}, np.cumsum([part.shape[1] for part in parts[:-1]])

    def rule(name: str, new: Array) -> Array:
        return own_result(s.code, name, RuleJob(x.T, theta.T, problem.told(), new.T), seed).T

    for name in names:
        shown, *guesses = np.split(rule(name, np.hstack(parts)), ends, axis=1)
        repeats = zip(exact, guesses, judged, strict=True)
        risks = np.hstack([known.expected_costs(guess) @ nodes.weights for known, guess, nodes in repeats])
        errors = np.nan_to_num(Tally.of(risks[None]).stderr()[0])
        infinite = _infinite_risks(problem, partial(rule, name))
        scores[name] = OwnScore(np.where(infinite, np.inf, risks.mean(axis=1)), errors * ~infinite, shown)
    return scores


def _infinite_risks(problem: Problem, rule: Callable[[Array], Array]) -> Array:
    """Tell under which costs the risk is infinite, which no sum over observations can show.

    With ν degrees of freedom, k observations lie beyond r with a chance of about r^(−kν). If the guess then
    grows as r^p, a cost that grows as the error^q has an infinite mean when pq ≥ kν.
    """
    if isinstance(problem, Scalar) and (degrees := problem.noise.degrees) < np.inf:
        prior, s = problem.prior, problem.settings
        moved = np.hstack([np.eye(s.n), np.tri(s.n).T])  # Each observation alone, and then the first k.
        moved = np.hstack([moved, -moved])
        far = prior.mean + (np.ptp(prior.span(3)) + s.noise_scale) * moved[..., None] * _FAR
        with suppress(InputError), np.errstate(all="ignore"):  # A rule may fail so far from its pairs.
            strides = np.diff(rule(far.reshape(s.n, -1)).reshape(-1, len(_FAR)))
            earlier, later = np.log10(strides[:, 1:] / strides[:, :-1]).T
            powers = np.where(np.abs(later - earlier) < 0.02, later + 0.01, 0)  # Only steady growth counts.
            return np.max(powers / np.abs(moved).sum(axis=0)) * _COST_POWERS >= degrees
    return np.zeros(len(COSTS), bool)


def _judged(problem: Problem) -> list[Nodes]:
    """A quadrature follows only the statistic that the exact rules use, and draws the rest of x at random.

    A user's rule may depend on that rest, so the quadrature is repeated with other draws.
    """
    first = problem.judged
    if len(first.x) == 1 or first.weights.shape[1] > 1:
        return [first]
    return [problem.nodes(stream(problem.settings.seed, _OWN_STREAM, 2, n)) for n in range(_REPEATS)]
