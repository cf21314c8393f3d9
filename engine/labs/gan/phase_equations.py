"""Each phase's equations with the numbers of its batch, as plain text that can wrap."""

from typing import NamedTuple, SupportsFloat

import numpy as np

from estlab.engine.core import Array
from estlab.engine.labs.gan.moment import Moment
from estlab.engine.numerics.gan import Update

_MOST_LISTED = 4  # Longer lists of numbers are summed up.
_TIE = "\N{NO-BREAK SPACE}"
_SYMBOLS = "ℓ: a point's loss,  t: its raw score"
_LATENT_LAWS = {"normal": "N(0, I)", "uniform": "U[−1, 1]", "clusters": "clusters"}


class _Term(NamedTuple):
    """A sign, and a formula with {} in place of D's score."""

    sign: int
    formula: str

    def negated(self) -> "_Term":
        return _Term(-self.sign, self.formula)

    def of(self, score: str) -> "_Term":
        """Return the term with this score filled in."""
        return _Term(self.sign, self.formula.format(score))


class _Pair(NamedTuple):
    phi: _Term
    psi: _Term


_PAIRS = {
    "cross_entropy": _Pair(_Term(+1, "log {}"), _Term(+1, "log(1 − {})")),
    "least_squares": _Pair(_Term(-1, "(1 − {})²/2"), _Term(-1, "{}²/2")),
    "exponential": _Pair(_Term(-1, "exp(−{}/2)"), _Term(-1, "exp({}/2)")),
    "hinge": _Pair(_Term(-1, "max(0, 1 − {})"), _Term(-1, "max(0, 1 + {})")),
    "wasserstein": _Pair(_Term(+1, "{}"), _Term(-1, "{}")),
    "typed": _Pair(_Term(+1, "φ({})"), _Term(+1, "ψ({})")),
}
_MIRRORED_PAIR = _Pair(_Term(+1, "φ(−{})"), _Term(+1, "ψ(−{})"))


def equations(moment: Moment) -> tuple[str, ...]:
    """Return the lines under the moment's sentence. At rest, they say what each player is after."""
    if moment.update is None:
        return _aims(moment)
    writers = {"Draw": _draw, "Score": _score, "Loss": _loss, "Gradient": _gradient, "Update": _update}
    return tuple(writers[moment.phase](moment, moment.update))


def _aims(moment: Moment) -> tuple[str, ...]:
    """Return the objective that each player really trains on, or that it is frozen."""
    d_aim = f"D raises {_sum_of_means(_d_terms(moment), 'E')}"
    if moment.game.has_penalty:
        d_aim += f" −{_TIE}penalty"
    g_term = _g_term(moment)
    if moment.game.minimax:
        g_aim = f"G lowers {_sum_of_means([g_term], 'E')}"
    else:
        g_aim = f"G raises {_sum_of_means([g_term.negated()], 'E')}"
    return (
        d_aim if moment.settings.d_steps else "D is frozen",
        g_aim if moment.settings.g_steps else "G is frozen",
    )


def _draw(moment: Moment, update: Update) -> list[str]:
    """Return where the batch comes from."""
    if moment.by_hand:
        return [f"G(z) = a z + b = {_straight_line(moment.g, 'z')}"]
    generated = f"z ~ {_LATENT_LAWS[moment.settings.latent_law]},  G(z)"
    return [f"x ~ data,  {generated}" if update.player == "D" else generated]


def _score(moment: Moment, update: Update) -> list[str]:
    """Return D's mean score of each kind of sample, or by hand its formula."""
    if moment.by_hand:
        rule = "D(u) = 1/(1 + exp(−t))" if moment.settings.loss == "cross_entropy" else "D(u) = t"
        return [rule, f"t = w u + c = {_straight_line(moment.d, 'u')}"]
    names = ["D(x)", "D(G(z))"] if update.player == "D" else ["D(G(z))"]
    means = moment.game.loss.output(update.scores).reshape(len(names), -1).mean(axis=1)
    return [f"mean {name} = {number(mean)}" for name, mean in zip(names, means, strict=True)]


def _loss(moment: Moment, update: Update) -> list[str]:
    """Return the player's loss as a formula, and as a sum of numbers."""
    count = moment.settings.batch
    if update.player == "G":
        steps = [_sum_of_means([_g_term(moment)]), number(update.loss)]
        if 1 < count <= _MOST_LISTED:
            steps.insert(1, f"({_added(update.terms)})/{count}")
        return ["L_G = " + " = ".join(steps)]

    formula = _sum_of_means([term.negated() for term in _d_terms(moment)])
    parts = update.terms.reshape(2, count).mean(axis=1)
    if moment.game.has_penalty:
        formula += f" +{_TIE}penalty"
        parts = np.append(parts, update.penalty)
    return [f"L_D = {formula}", f"= {_added(parts)} = {number(update.loss + update.penalty)}"]


def _gradient(moment: Moment, update: Update) -> list[str]:
    """Return the chain rule from each point's loss ℓ to the weights, and the gradient or its norm."""
    is_d = update.player == "D"
    if moment.by_hand:
        score_by_weights = "(u, 1)" if is_d else "w · (z, 1)"
    else:
        score_by_weights = "∂t/∂θ_D" if is_d else "∂t/∂G · ∂G/∂θ_G"
    gradient = f"∇L_{update.player}"
    rule = f"{gradient} = Σ ∂ℓ/∂t · {score_by_weights} / {moment.settings.batch}"
    if is_d and moment.game.has_penalty:
        rule += f" +{_TIE}∇penalty"

    if len(update.gradient) > _MOST_LISTED:
        return [_SYMBOLS, rule, f"‖{gradient}‖ = {number(np.linalg.norm(update.gradient))}"]
    lines = [f"{rule} = {_listed(update.gradient)}"]
    if moment.settings.loss == "cross_entropy":
        lines.insert(0, f"∂ℓ/∂t = {_cross_entropy_pull(moment, update)}")
    return [_SYMBOLS, *lines]


def _cross_entropy_pull(moment: Moment, update: Update) -> str:
    """Return ∂ℓ/∂t in terms of D = sigmoid(t)."""
    if update.player == "D":
        return "D − 1 for x, and D for G(z)"
    return "−D" if moment.game.minimax else "D − 1"


def _update(moment: Moment, update: Update) -> list[str]:
    """Return the optimiser's rule, with the step's numbers or its norm."""
    weights = f"θ_{update.player}"
    gradient = f"∇L_{update.player}"
    is_sgd = moment.settings.optimiser == "sgd"
    direction = gradient if is_sgd else f"Adam({gradient})"
    rule = f"{weights} ← {weights} − μ {direction}"

    before = update.before.weights
    step = before - update.after.weights
    if len(before) > _MOST_LISTED:
        return [rule, f"μ = {number(update.rate)},  ‖change‖ = {number(np.linalg.norm(step))}"]
    written_step = f"{number(update.rate)} · {_listed(update.gradient)}" if is_sgd else _listed(step)
    return [rule, f"= {_listed(before)} − {written_step}"]


def _pair(moment: Moment) -> _Pair:
    return _MIRRORED_PAIR if moment.is_mirrored else _PAIRS[moment.settings.loss]


def _d_terms(moment: Moment) -> list[_Term]:
    """Return the two terms of J, which D raises."""
    phi, psi = _pair(moment)
    return [phi.of("D(x)"), psi.of("D(G(z))")]


def _g_term(moment: Moment) -> _Term:
    """Return G's loss on one sample, which it lowers."""
    phi, psi = _pair(moment)
    term = psi if moment.game.minimax else phi.negated()
    return term.of("D(G(z))")


def _sum_of_means(terms: list[_Term], mean: str = "mean") -> str:
    """Return a sum such as "−mean a + mean b". A line can break only between its terms."""
    first, *others = terms
    parts = [f"{'−' if first.sign < 0 else ''}{mean} {first.formula}"]
    for term in others:
        parts.append(f"{'−' if term.sign < 0 else '+'} {mean} {term.formula}")
    return " ".join(part.replace(" ", _TIE) for part in parts)


def _straight_line(weights: Array, variable: str) -> str:
    """Return a slope and an offset as in "0.5 z − 2"."""
    slope, offset = weights
    return f"{number(slope)} {variable} {'−' if offset < 0 else '+'} {number(abs(offset))}"


def _added(values: Array) -> str:
    """Return the values as in "1 + 2 − 3"."""
    return " + ".join(map(number, values)).replace("+ −", "− ")


def _listed(values: Array) -> str:
    """Return the values as in "(1, 2)"."""
    return "(" + f",{_TIE}".join(map(number, values)) + ")"


def number(value: SupportsFloat) -> str:
    """Return three decimals or three digits, whichever is more, so that a sum can be checked by hand."""
    value = float(value)
    text = f"{value:.3f}".rstrip("0").rstrip(".") if 0.1 <= abs(value) < 10_000 else f"{value:z.3g}"
    return text.replace("-", "−")
