"""The view "Priors and errors": what is known of y before and after x is seen, in a plane of y."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.charts import DASHED, DOTTED, Axis, LegendEntry, Mark, Panel, Points, Style, short
from estlab.engine.labs.linear.geometry import Gaussian, Geometry
from estlab.engine.labs.linear.geometry_marks import (
    FRAME_SDS,
    HARDEST,
    direction_name,
    ellipse_line,
    frame_around,
    shown_set,
)
from estlab.engine.labs.linear.settings import LinearSettings
from estlab.engine.numerics.linear import Prior

_TEST_PAIRS = 80
# The picture of the errors leaves extra room around the oracle's ellipse, and less around the others.
_ORACLE_ROOM = 1.4
_RULE_ROOM = 0.8

_TRUE_PRIOR = LegendEntry("true_prior", "Prior", Style("grey", weight=1.3))
_ASSUMED_PRIOR = LegendEntry("assumed_prior", "Mismatched prior", Style("vermilion", DASHED))
_POSTERIOR = LegendEntry("posterior", "Posterior", Style("ink", DOTTED), "Where y may be, once x is seen.")
# With a nonlinear sensor the posterior is not Gaussian, so the same ellipse says less.
_ORACLE_ERROR = replace(
    _POSTERIOR,
    label="Oracle's error",
    help="The oracle's errors over all x, drawn around its estimate.",
)
_TRUE_Y = LegendEntry("true_y", "True y", Style("amber", marker="star", joined=False, weight=2))


class _Plane(NamedTuple):
    """Two directions of y, and their names."""

    directions: Array  # (2, N_y)
    x_name: str
    y_name: str

    @classmethod
    def of(cls, settings: LinearSettings, geometry: Geometry) -> "_Plane":
        """Give y's own plane if it has two entries, and else that of the chosen direction and the next."""
        if settings.n_y == 2:
            return cls(np.eye(2), "y₁", "y₂")
        first = min(settings.direction, settings.n_y - 1)
        directions = geometry.directions[first - 1 : first + 1]
        return cls(directions, f"y, along {direction_name(first)}", f"y, along {direction_name(first + 1)}")

    def prior(self, prior: Prior) -> Gaussian:
        return Gaussian(prior.mean, prior.root).along(self.directions)

    def dots(self, entry: LegendEntry, vectors: Array, size: float = 0) -> Points:
        """Give a dot for each row of vectors (rows, N_y), or for one vector (N_y,)."""
        x, y = self.directions @ np.atleast_2d(vectors).T
        return entry.points(x, y, size)


def priors_panel(settings: LinearSettings, geometry: Geometry) -> Panel:
    """Give the panel of the priors, and of the posterior and each rule's estimate after one observation."""
    plane = _Plane.of(settings, geometry)
    rules = shown_set(settings, geometry).rules
    (x,), (y,) = geometry.tests(settings.example, count=1)

    prior = plane.prior(geometry.told.prior)
    ellipses = {_TRUE_PRIOR: prior}
    if any(estimator.misinformed for estimator in geometry.estimators):
        ellipses[_ASSUMED_PRIOR] = plane.prior(geometry.told.assumed_prior)
    reach = max(_reach(law.mean - prior.mean, law.sds) for law in ellipses.values())
    posterior = Gaussian(geometry.oracle(x), geometry.errors_of(geometry.oracle).root).along(plane.directions)
    ellipses[_POSTERIOR if settings.linear else _ORACLE_ERROR] = posterior

    marks: list[Mark] = [ellipse_line(entry, law) for entry, law in ellipses.items()]
    marks.append(plane.dots(_TRUE_Y, y, size=2.5))
    for estimator in geometry.estimators:
        marks.append(plane.dots(estimator.entry, rules[estimator.key](x), size=2.0))
    return Panel(
        "priors",
        "Where y may be, before and after one x",
        Axis(plane.x_name),
        Axis(plane.y_name),
        tuple(marks),
        (*ellipses, _TRUE_Y),
        note="The other markers are the rules' estimates from that x.",
        frame=frame_around(prior.mean, reach),
        square=True,
        answer=_answer(settings, prior, posterior),
    )


def _answer(settings: LinearSettings, prior: Gaussian, posterior: Gaussian) -> str:
    """Say how much of the prior's variance in this plane is left once the oracle has seen x."""
    share = short(100 * (posterior.sds**2).sum() / (prior.sds**2).sum(), 2)
    left = f"Once it has seen x, the oracle is left with {share}% of the prior's variance"
    if settings.n_y == 2:
        return f"{left}. No linear rule has a smaller error ellipse."
    shown = f"y has {settings.n_y} entries, and the plots show two directions of it."
    return f"{shown} {HARDEST} {left} in these two."


def errors_panel(settings: LinearSettings, geometry: Geometry) -> Panel:
    """Give the panel of each rule's errors ŷ − y on new pairs, with their exact ellipse."""
    plane = _Plane.of(settings, geometry)
    rules = shown_set(settings, geometry).rules
    x, y = geometry.tests(0, _TEST_PAIRS)  # The training sets are numbered from 1, so set 0 is free.
    origin = np.zeros(2)
    oracle = geometry.errors_of(geometry.oracle).along(plane.directions)

    reach = _reach(origin, _ORACLE_ROOM * oracle.sds)
    dots = []
    ellipses = []
    for estimator in geometry.estimators:
        rule = rules[estimator.key]
        errors = geometry.errors_of(rule).along(plane.directions)
        reach = max(reach, _reach(errors.mean, _RULE_ROOM * errors.sds))
        dots.append(plane.dots(estimator.entry, rule(x) - y))
        ellipses.append(ellipse_line(estimator.entry, errors))
    return Panel(
        "errors",
        "Each rule's errors ŷ − y",
        Axis(f"Error in {plane.x_name}"),
        Axis(f"Error in {plane.y_name}"),
        (*dots, *reversed(ellipses)),  # The oracle's ellipse is drawn last, and so on top.
        note="An ellipse holds 95% of a rule's errors, if they are Gaussian.",
        subtitle=f"on {_TEST_PAIRS} new pairs",
        frame=frame_around(origin, reach),
        square=True,
    )


def _reach(offset: Array, sds: Array) -> float:
    """Give half the side of a square that holds an ellipse at this offset from the square's middle."""
    return float((np.abs(offset) + FRAME_SDS * sds).max())
