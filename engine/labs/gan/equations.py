"""Each phase's equations with the numbers of its batch, as plain text that can wrap."""

from typing import SupportsFloat

import numpy as np

from estlab.engine.core import Array
from estlab.engine.labs.gan.moment import Moment
from estlab.engine.numerics.gan import Update

# φ and ψ, with D left out as @.
_TERMS = {
    "cross_entropy": ("log @", "log(1 − @)"),
    "least_squares": ("(1 − @)²/2", "@²/2"),
    "exponential": ("exp(−@/2)", "exp(@/2)"),
    "hinge": ("max(0, 1 − @)", "max(0, 1 + @)"),
    "wasserstein": ("@", "@"),
}
_SIGNS = {"least_squares": (-1, -1), "exponential": (-1, -1), "hinge": (-1, -1), "wasserstein": (1, -1)}
MOST_LISTED = 4
_TIE = "\N{NO-BREAK SPACE}"


def equations(moment: Moment) -> tuple[str, ...]:
    if moment.update is None:
        game = _sum_of_terms(moment, 1).replace(f"mean{_TIE}", f"E{_TIE}")
        return (f"D raises and G lowers {game}",)
    write = {"Draw": _draw, "Score": _score, "Loss": _loss, "Gradient": _gradient, "Update": _update}
    return tuple(write[moment.phase](moment, moment.update))


def _draw(moment: Moment, update: Update) -> list[str]:
    s = moment.settings
    if moment.by_hand:
        return [f"G(z) = a z + b = {_straight(moment.g, 'z')}"]
    law = {"normal": "N(0, I)", "uniform": "U[−1, 1]", "clusters": "clusters"}[s.latent_law]
    return ["x ~ data,  " * (update.real is not None) + f"z ~ {law},  G(z)"]


def _score(moment: Moment, update: Update) -> list[str]:
    s = moment.settings
    if moment.by_hand:
        rule = "D(u) = 1/(1 + exp(−t))" if s.loss == "cross_entropy" else "D(u) = t"
        return [rule, f"t = w u + c = {_straight(moment.d, 'u')}"]
    groups = moment.game.loss.output(update.scores).reshape(-1, s.batch)
    names = ("D(x)", "D(G(z))")[-len(groups) :]
    return [f"mean {name} = {number(values.mean())}" for name, values in zip(names, groups, strict=True)]


def _loss(moment: Moment, update: Update) -> list[str]:
    s = moment.settings
    if update.real is None:
        term = _term(moment, 1, 1, "D(G(z))") if moment.game.minimax else _term(moment, 0, -1, "D(G(z))")
        shares = f"({_added(update.terms)})/{s.batch} = " if 1 < s.batch <= MOST_LISTED else ""
        return [f"L_G = {_opening(term)} = {shares}{number(update.loss)}"]
    parts = update.terms.reshape(2, -1).mean(axis=1)
    penalty = f" +{_TIE}penalty" * bool(update.penalty)
    numbers = _added(np.append(parts, update.penalty) if penalty else parts)
    return [
        f"L_D = {_sum_of_terms(moment, -1)}{penalty}",
        f"= {numbers} = {number(update.loss + update.penalty)}",
    ]


def _gradient(moment: Moment, update: Update) -> list[str]:
    gradient, count = f"∇L_{moment.player}", moment.settings.batch
    if moment.by_hand:
        through = "(u, 1)" if moment.player == "D" else "w · (z, 1)"
    else:
        through = "∂t/∂θ_D" if moment.player == "D" else "∂t/∂G · ∂G/∂θ_G"
    rule = f"{gradient} = Σ ∂ℓ/∂t · {through} / {count}" + f" +{_TIE}∇penalty" * bool(update.penalty)
    if len(update.gradient) <= MOST_LISTED:
        pull = (
            "D − 1 for x, and D for G(z)"
            if moment.player == "D"
            else "−D"
            if moment.game.minimax
            else "D − 1"
        )
        known = [f"∂ℓ/∂t = {pull}"] if moment.settings.loss == "cross_entropy" else []
        return [*known, f"{rule} = {_list(update.gradient)}"]
    return [rule, f"‖{gradient}‖ = {number(np.linalg.norm(update.gradient))}"]


def _update(moment: Moment, update: Update) -> list[str]:
    w, gradient = f"θ_{moment.player}", f"∇L_{moment.player}"
    rate, plain = number(update.rate), moment.settings.optimiser == "sgd"
    rule = f"{w} ← {w} − μ " + (gradient if plain else f"Adam({gradient})")
    before, after = update.before.weights, update.after.weights
    if len(after) > MOST_LISTED:
        return [rule, f"μ = {rate},  ‖change‖ = {number(np.linalg.norm(after - before))}"]
    step = f"{rate} · {_list(update.gradient)}" if plain else _list(before - after)
    return [rule, f"= {_list(before)} − {step}"]


def _term(moment: Moment, which: int, sign: int, score: str) -> str:
    """Write `sign` times the mean of φ (0) or of ψ (1), so that no line breaks inside it."""
    loss = moment.settings.loss
    sign *= _SIGNS.get(loss, (1, 1))[which]
    term = _TERMS.get(loss, ("φ(@)", "ψ(@)"))[which].replace("@", score)
    return f"{'+' if sign > 0 else '−'} mean {term}".replace(" ", _TIE)


def _opening(term: str) -> str:
    return term.removeprefix("+").replace(_TIE, "", 1)


def _sum_of_terms(moment: Moment, sign: int) -> str:
    return f"{_opening(_term(moment, 0, sign, 'D(x)'))} {_term(moment, 1, sign, 'D(G(z))')}"


def _straight(weights: Array, variable: str) -> str:
    return f"{number(weights[0])} {variable} {'−' if weights[1] < 0 else '+'} {number(abs(weights[1]))}"


def _added(values: Array) -> str:
    return " + ".join(map(number, values)).replace("+ −", "− ")


def _list(values: Array) -> str:
    numbers = f",{_TIE}".join(map(number, values.ravel()))
    return numbers if values.size == 1 else f"({numbers})"


def number(value: SupportsFloat) -> str:
    """Three decimals or three digits, whichever is more, so that a sum can be checked by hand."""
    value = float(value)
    text = f"{value:.3f}".rstrip("0").rstrip(".") if 0.1 <= abs(value) < 10_000 else f"{value + 0.0:.3g}"
    return text.replace("-", "−")
