"""The user's own estimators. Each is fitted to the pairs in the plot, and scored like the rest."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.errors import InputError
from estlab.engine.core.own_jobs import RuleJob
from estlab.engine.lab_common.own import own_names, own_result
from estlab.engine.labs.bayes.costs import COSTS
from estlab.engine.labs.bayes.problem import OWN_STREAM, BayesPairs, Problem
from estlab.engine.labs.bayes.risk_nodes import Nodes
from estlab.engine.labs.bayes.scalar import Scalar
from estlab.engine.numerics.sampling import stream
from estlab.engine.numerics.tally import Tally

_DOTS_STREAM, _SEED_STREAM, _NODES_STREAM = range(3)  # These lie within OWN_STREAM.
_REPEATS = 16  # A quadrature that draws a part of x at random is repeated so often.
_DOTS = 300  # A rule of several observations has no curve, so it is shown by this many dots.
_FAR = 10.0 ** np.arange(5, 9)  # A rule's growth is measured so far out, in widths of the whole problem.
_STEADY = 0.02  # Growth is steady if two measurements of its power differ by less.
_BENEFIT = 0.01  # It is added to a measured power, so that rounding cannot put a line's just below 1.
_COST_POWERS = np.array([2, 1, 0])  # Each cost grows as this power of a large error.

# A rule turns x as (observations, samples) into guesses as (entries of θ, samples).
Rule = Callable[[Array], Array]


class OwnScore(NamedTuple):
    """The state keeps it, so that saved work shows it without running any code."""

    risks: Array  # (costs,)
    errors: Array  # The risks have these standard errors, which are 0 where nothing is simulated.
    guesses: Array  # (entries of θ, columns of `shown_observations`)


def shown_observations(problem: Problem) -> Array:
    """Give the x at which a rule is drawn: a grid if there is one observation, and otherwise fresh draws."""
    if isinstance(problem, Scalar) and problem.n == 1:
        return problem.grid()[None]
    return problem.sample(stream(problem.settings.seed, OWN_STREAM, _DOTS_STREAM), _DOTS).x


def unscored(problem: Problem) -> dict[str, OwnScore]:
    """Give zeros of the right shapes, for the state before the first step."""
    scores = {}
    for name in own_names(problem.settings.code):
        guesses = np.zeros((len(problem.units), shown_observations(problem).shape[1]))
        scores[name] = OwnScore(np.zeros(len(COSTS)), np.zeros(len(COSTS)), guesses)
    return scores


def own_scores(problem: Problem, pairs: BayesPairs) -> dict[str, OwnScore]:
    """Give each estimator's score, after fitting it to these pairs."""
    names = own_names(problem.settings.code)
    if not names:
        return {}
    node_sets = _node_sets(problem)
    exact_at_nodes = [problem.exact(nodes.x) for nodes in node_sets]
    wanted = [shown_observations(problem), *(nodes.x for nodes in node_sets)]

    scores = {}
    for name in names:
        rule = partial(_fit_and_guess, problem, pairs, name)
        shown, *guesses_at_nodes = _in_one_call(rule, wanted)
        repeats = [
            exact.expected_costs(guesses) @ nodes.weights
            for exact, guesses, nodes in zip(exact_at_nodes, guesses_at_nodes, node_sets, strict=True)
        ]
        risks = np.hstack(repeats)  # (costs, repeats)
        errors = np.nan_to_num(Tally.of(risks[None]).stderr()[0])
        infinite = _infinite_risks(problem, rule)
        means = np.where(infinite, np.inf, risks.mean(axis=1))
        scores[name] = OwnScore(means, np.where(infinite, 0.0, errors), shown)
    return scores


def _fit_and_guess(problem: Problem, pairs: BayesPairs, name: str, x: Array) -> Array:
    """Give one estimator's guesses for x. The user's code has samples as rows."""
    seed = int(stream(problem.settings.seed, OWN_STREAM, _SEED_STREAM).integers(2**32))
    job = RuleJob(pairs.x.T, pairs.theta.T, problem.told(), x.T)
    return own_result(problem.settings.code, name, job, seed).T


def _in_one_call(rule: Rule, parts: list[Array]) -> list[Array]:
    """Give the rule's guesses for each part. Every call fits the estimator anew, so only one is made."""
    ends = np.cumsum([part.shape[1] for part in parts[:-1]])
    return np.split(rule(np.hstack(parts)), ends, axis=1)


def _node_sets(problem: Problem) -> list[Nodes]:
    """Give the nodes on which a user's rule is judged.

    A quadrature follows only the statistic that the exact rules use, and draws the rest of x at random.
    A user's rule may depend on that rest, so the quadrature is then repeated with other draws.
    """
    usual = problem.risk_nodes
    if len(usual.x) == 1 or usual.simulated:
        return [usual]
    seed = problem.settings.seed
    return [problem.nodes(stream(seed, OWN_STREAM, _NODES_STREAM, repeat)) for repeat in range(_REPEATS)]


@np.errstate(all="ignore")
def _infinite_risks(problem: Problem, rule: Rule) -> Array:
    """Tell under which costs the risk is infinite, which no sum over observations can show.

    With ν degrees of freedom, k observations lie beyond r with a chance of about r^(−kν). If the guess then
    grows as r^p, a cost that grows as the error^q has an infinite mean when pq ≥ kν.
    """
    none = np.zeros(len(COSTS), bool)
    if not (isinstance(problem, Scalar) and problem.noise.has_heavy_tails):
        return none
    # Each column says which observations move out: each one alone, then the first k, and both ways.
    moved = np.hstack([np.eye(problem.n), np.tri(problem.n).T])
    moved = np.hstack([moved, -moved])
    problem_width = np.ptp(problem.prior.span(3)) + problem.scale
    x = problem.prior.mean + problem_width * moved[..., None] * _FAR
    try:
        guesses = rule(x.reshape(problem.n, -1)).reshape(-1, len(_FAR))
    except InputError:
        return none  # A rule may fail so far from its pairs.
    # Each distance is ten times the last, so each stride of a guess that grows as r^p is 10^p times the last.
    strides = np.diff(guesses)
    earlier_power, later_power = np.log10(strides[:, 1:] / strides[:, :-1]).T
    powers = np.where(np.abs(later_power - earlier_power) < _STEADY, later_power + _BENEFIT, 0)
    moved_count = np.abs(moved).sum(axis=0)
    return np.max(powers / moved_count) * _COST_POWERS >= problem.noise.degrees
