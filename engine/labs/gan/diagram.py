"""The path from z to the loss, and each phase's equations with the numbers of its batch."""

from typing import SupportsFloat

import numpy as np

from engine.core import Array
from engine.core.charts import Colour, Diagram, Node
from engine.labs.gan.moment import PHASES, Moment
from engine.numerics.gan import Update

_NODES: dict[str, tuple[int, float, Colour]] = {
    "Z": (0, 1, "vermilion"),
    "G": (1, 1, "vermilion"),
    "X": (1, 0, "blue"),
    "D": (2, 0.5, "purple"),
    "Loss": (3, 0.5, "ink"),
}
_LINKS = (0, 1), (1, 3), (2, 3), (3, 4)
_LIT = {
    "D": ("Z G X", "G X D", "D Loss", "D Loss", "D"),
    "G": ("Z G", "G D", "D Loss", "G D Loss", "G"),
}
# φ and ψ, with D left out as @.
_TERMS = {
    "cross_entropy": (r"\log @", r"\log(1 - @)"),
    "least_squares": (r"(1 - @)^2 / 2", r"@^2 / 2"),
    "exponential": (r"e^{-@ / 2}", r"e^{@ / 2}"),
    "hinge": (r"\max(0, 1 - @)", r"\max(0, 1 + @)"),
    "wasserstein": ("@", "@"),
    "typed": (r"\phi(@)", r"\psi(@)"),
}
_SIGNS = {
    "typed": (1, 1),
    "cross_entropy": (1, 1),
    "wasserstein": (1, -1),
}  # of those terms; the others' are both −1
_MEAN = r"\mathrm{mean}\; "
_MOST_LISTED = 4


def diagram(moment: Moment) -> Diagram:
    player, phase, update = moment.player, moment.phase, moment.update
    lit = _LIT[player][PHASES.index(phase)].split() if player else list(_NODES)
    nodes = tuple(
        Node(label, *place, label in lit, learns=label == player and phase == "Update")
        for label, place in _NODES.items()
    )
    if update is None:
        title = f"After {moment.state.iteration:,} iteration{'s' * (moment.state.iteration != 1)}"
        game = r"\min_G \max_D \; J = " + _sum_of_terms(moment, 1).replace(_MEAN, r"\mathrm{E}\, ")
        return Diagram(title, nodes, _LINKS, False, PHASES, "", (game,))
    s = moment.settings
    count, number = (
        (s.d_steps, moment.update_number) if player == "D" else (s.g_steps, moment.update_number - s.d_steps)
    )
    title = f"Iteration {moment.state.iteration + 1:,}: {player}" + f" {number + 1} of {count}" * (count > 1)
    write = {"Draw": _draw, "Score": _score, "Loss": _loss, "Gradient": _gradient, "Update": _update}[phase]
    return Diagram(title, nodes, _LINKS, phase == "Gradient", PHASES, phase, tuple(write(moment, update)))


def _draw(moment: Moment, update: Update) -> list[str]:
    s, scale = moment.settings, moment.data.scale
    if s.batch <= _MOST_LISTED and s.latent_size == moment.data.dimensions == 1:
        drawn = rf"z = {_list(update.latent)}" + (
            "" if update.real is None else rf", \quad x = {_list(update.real)}"
        )
        if s.g_depth:
            return [drawn, rf"G(z) = {_list(update.fake)}"]
        return [drawn, rf"G(z) = {_straight(moment.g, 'z')} = {_list(update.fake)}"]
    law = r"U[-1, 1]" if s.latent_law == "uniform" else r"\mathcal{N}(0, I)"
    sources = [("z", law, "G(z)", update.fake), ("x", r"\mathrm{data}", "x", update.real)]
    return [
        rf"{v}_1, \ldots, {v}_{{{s.batch}}} \sim {source}, \quad "
        f"{_MEAN} {name} = {_list(scale * batch.mean(axis=1))}"
        for v, source, name, batch in sources
        if batch is not None
    ]


def _score(moment: Moment, update: Update) -> list[str]:
    s = moment.settings
    groups = moment.game.loss.output(update.scores).reshape(-1, s.batch)
    parts = [
        f"{name} = {_list(values)}"
        if s.batch <= _MOST_LISTED
        else f"{_MEAN}{name} = {_number(values.mean())}"
        for name, values in zip(("D(x)", "D(G(z))")[-len(groups) :], groups, strict=True)
    ]
    if s.d_depth or moment.data.dimensions > 1:
        return parts
    line = _straight(moment.d, "u")
    rule = rf"D(u) = 1 / (1 + e^{{-t}}), \quad t = {line}" if s.loss == "cross_entropy" else f"D(u) = {line}"
    return [rule, r", \quad ".join(parts)]


def _loss(moment: Moment, update: Update) -> list[str]:
    s = moment.settings
    if update.real is None:
        term = _term(moment, 1, 1, "D(G(z))") if moment.game.minimax else _term(moment, 0, -1, "D(G(z))")
        shares = f"({_added(update.terms)}) / {s.batch} = " if 1 < s.batch <= _MOST_LISTED else ""
        return [f"L_G = {term.removeprefix('+')}", f"L_G = {shares}{_number(update.loss)}"]
    parts = update.terms.reshape(2, -1).mean(axis=1)
    penalty = r" + \mathrm{penalty}" * bool(update.penalty)
    numbers = _added(np.append(parts, update.penalty) if penalty else parts)
    return [
        f"L_D = {_sum_of_terms(moment, -1)}{penalty}",
        f"L_D = {numbers} = {_number(update.loss + update.penalty)}",
    ]


def _gradient(moment: Moment, update: Update) -> list[str]:
    player, gradient = moment.player, rf"\nabla L_{moment.player}"
    through = r"\partial t / \partial \theta_D"
    if player == "G":
        through = r"\partial t / \partial G \cdot \partial G / \partial \theta_G"
    rule = (
        rf"{gradient} = (1/{moment.settings.batch}) \; \Sigma \; \partial \ell / \partial t \cdot {through}"
    )
    rule += r" + \nabla \mathrm{penalty}" * bool(update.penalty)
    pulls = rf"\partial \ell / \partial t = {_list(update.pulls)}, \quad " * (
        len(update.pulls) <= _MOST_LISTED
    )
    if len(update.gradient) <= _MOST_LISTED:
        return [rule, f"{pulls}{gradient} = {_list(update.gradient)}"]
    size = rf"\mathrm{{over}} \; {len(update.gradient)} \; \mathrm{{weights}}"
    return [rule, rf"{pulls}\Vert {gradient} \Vert = {_number(np.linalg.norm(update.gradient))} \quad {size}"]


def _update(moment: Moment, update: Update) -> list[str]:
    w, gradient = rf"\theta_{moment.player}", rf"\nabla L_{moment.player}"
    rate, plain = _number(update.rate), moment.settings.optimiser == "sgd"
    rule = rf"{w} \leftarrow {w} - \mu \, " + (gradient if plain else rf"\mathrm{{Adam}}({gradient})")
    before, after = update.before.weights, update.after.weights
    if len(after) > _MOST_LISTED:
        moved = _number(np.linalg.norm(after - before))
        return [rule, rf"\mu = {rate}, \quad \Vert \Delta {w} \Vert = {moved}"]
    step = rf"{rate} \cdot {_list(update.gradient)}" if plain else _list(before - after)
    return [rule, rf"{w} = {_list(before)} - {step} = {_list(after)}"]


def _term(moment: Moment, which: int, sign: int, score: str) -> str:
    """`sign` times the mean of φ (0) or of ψ (1)."""
    loss = moment.settings.loss
    sign *= _SIGNS.get(loss, (-1, -1))[which]
    return ("+" if sign > 0 else "-") + _MEAN + _TERMS[loss][which].replace("@", score)


def _sum_of_terms(moment: Moment, sign: int) -> str:
    return _term(moment, 0, sign, "D(x)").removeprefix("+") + _term(moment, 1, sign, "D(G(z))")


def _straight(weights: Array, variable: str) -> str:
    return rf"{_number(weights[0])} \, {variable} {'-' if weights[1] < 0 else '+'} {_number(abs(weights[1]))}"


def _added(values: Array) -> str:
    return " + ".join(map(_number, values)).replace("+ -", "- ")


def _list(values: Array) -> str:
    numbers = ", ".join(f"{{{_number(value)}}}" for value in values.ravel())
    return numbers if values.size == 1 else f"({numbers})"


def _number(value: SupportsFloat) -> str:
    """Three decimals or three digits, whichever is more, so that a sum can be checked by hand."""
    value = float(value)
    if value == 0 or 0.001 <= abs(value) < 10_000:
        return f"{value:.3f}".rstrip("0").rstrip(".") if abs(value) >= 0.1 else f"{value + 0.0:.3g}"
    mantissa, exponent = f"{value:.2e}".split("e")
    return rf"{mantissa} \cdot 10^{{{int(exponent)}}}"
