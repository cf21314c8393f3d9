"""The views of a run on a set, and its panels of pictures."""

from collections.abc import Callable, Container
from dataclasses import replace

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.charts import Axis, Line, Panel, Picture, Tab, View, gallery, short
from estlab.engine.core.data_file import DataFile
from estlab.engine.core.wording import counted
from estlab.engine.lab_common.picture_sets import CREDITS, MODELS, knows
from estlab.engine.labs.restore import score_panels
from estlab.engine.labs.restore.latent_search import psnr
from estlab.engine.labs.restore.looks import METHODS, crop_panel, estimate_picture, glowing, sizes_of
from estlab.engine.labs.restore.problem import ASSUMED_BLUR, TRAINING, Example
from estlab.engine.labs.restore.results import RestoreState, estimates, last_costs, methods, rivals, suffixes
from estlab.engine.labs.restore.settings import RestoreSettings
from estlab.engine.numerics.picture_space import as_pictures

_SHOWN_DRAWS = 4
_APPROXIMATIONS = {
    "dequantize": "the LMMSE rule's error is taken as Gaussian",
    "separate": "each picture's partner is taken as Gaussian",
}


def tabs_of(s: RestoreSettings) -> tuple[Tab, ...]:
    """The lab opens on the network if one is trained, and on the posterior if the mixture stands alone."""
    pictures, sweeps = ["pictures"], [ASSUMED_BLUR, TRAINING, "sweep"]
    (sweeps if s.task == "separate" else pictures).append("means")  # Twice the pictures need all the width.
    tabs = [Tab("pictures", "Pictures", (tuple(pictures),))]
    if s.models:
        tabs.append(Tab("search", "Search", (("restarts",), ("cost", "limits"))))
    if s.has_posterior:
        posterior = Tab("posterior", "Posterior", (("posterior",), ("draws", "choices")))
        tabs.insert(len(tabs) if s.models or s.network else 0, posterior)
    if s.network:
        tabs.insert(0, Tab("network", "Network", (("pictures", "losses"),)))
    return *tabs, Tab("winners", "Who wins", (tuple(sweeps),))


def view_of(s: RestoreSettings, example: Example, state: RestoreState, wanted: Container[str]) -> View:
    found = estimates(s, example, state)
    own = {method: _psnrs(example, rows) for method, rows in found.items()}
    makers: dict[str, Callable[[], Panel]] = {
        "pictures": lambda: _side_by_side(s, example, found, score_panels.verdict(s, state, own)),
        **score_panels.makers(s, state, own),
    }
    if s.models:
        makers["restarts"] = lambda: _restarts(s, example, state)
        makers["cost"] = lambda: _costs(s, state)
        makers["limits"] = lambda: _limits(example)
    if s.has_posterior:
        makers["posterior"] = lambda: _posterior(s, example, score_panels.price_of_a_draw(s, state))
        makers["draws"] = lambda: _draws(example)
    rows = tuple((make(),) for key, make in makers.items() if key in wanted)
    insets = (crop_panel(s.picture, s.crop_box),) if isinstance(s.picture, DataFile) else ()
    credit = " ".join(CREDITS.values()) if example.problem.parts > 1 else CREDITS.get(str(s.dataset), "")
    return View(rows, tuple(METHODS[m] for m in methods(s)), insets, note=_note(s, example), credit=credit)


def _note(s: RestoreSettings, example: Example) -> str:
    notes = [s.remark()]
    if missing := " or ".join(name for m, name in MODELS.items() if m in s.priors and m not in s.models):
        notes.append(f"No {missing} knows these pictures yet. Train one in the Images lab, and save it.")
    for model in s.models:
        if file := getattr(s, f"{model}_file"):
            stranger = (
                ""
                if knows(file, s.dataset)
                else ", which was trained on other pictures. Change it under Search"
            )
            notes.append(f"The {MODELS[model]} is your {file.name}{stranger}.")
    if "mixture" in s.priors and not s.has_posterior:
        notes.append(f"The mixture's estimate is an approximation here: {_APPROXIMATIONS[s.task]}.")
    if not example.y.size:
        notes.append("Every pixel is hidden, so each method can only guess from its prior.")
    return " ".join(filter(None, notes))


def _psnrs(example: Example, rows: Array) -> Array:
    """Give one for each part of the shown picture."""
    parts = example.problem.parts
    return psnr(rows.reshape(parts, -1), example.truth.reshape(parts, -1))


def _scored_picture(example: Example, method: str, rows: Array, slot: int, part: int = 0) -> Picture:
    pixels = as_pictures(rows.reshape(example.problem.parts, -1)[part])
    return estimate_picture(method, pixels, slot, _psnrs(example, rows)[part], ", second picture" * part)


def _truth(example: Example, slot: int, part: int = 0) -> Picture:
    pixels = as_pictures(example.truth.reshape(example.problem.parts, -1)[part])
    return Picture("Truth" + ", second picture" * part, pixels, slot, label="Truth")


def _observed(s: RestoreSettings, example: Example, slot: int) -> Picture:
    y, size = example.problem.degrade.shown(example.y[0]), example.y.size
    caption, handle = counted(size, "number"), "mask" if s.task == "inpaint" else ""
    return Picture("Observed", y, slot, label="Observed", caption=caption, handle=handle)


def _side_by_side(s: RestoreSettings, example: Example, found: dict[str, Array], answer: str) -> Panel:
    parts, each = len(suffixes(s)), 2 + len(rivals(s))
    pictures = [_observed(s, example, 1)]
    for part in range(parts):
        pictures.append(_truth(example, part * each, part))
        pictures += [
            _scored_picture(example, method, found[method], slot, part)
            for slot, method in enumerate(rivals(s), part * each + 2)
        ]
    about = "with PSNR" if s.picture else "of a held-out picture, with PSNR"
    columns = each if parts > 1 else 0
    return gallery(
        "pictures", "Restorations", pictures, about, parts * each, columns=columns, width=2.3, answer=answer
    )


def _posterior(s: RestoreSettings, example: Example, answer: str) -> Panel:
    spread = sizes_of(as_pictures(example.draws).std(axis=0, ddof=1))
    error = sizes_of(as_pictures(example.fixed["mixture"][0]) - as_pictures(example.truth[0]))
    top = max(float(spread.max()), 0.005)
    pictures = [
        _truth(example, 0),
        _observed(s, example, 1),
        _scored_picture(example, "mixture", example.fixed["mixture"], 2),
        _scored_picture(example, "mixture_map", example.fixed["mixture_map"], 3),
        *(
            Picture(name, glowing(sizes, top), slot, ("mixture",), name, f"white: {short(top, 2)}")
            for slot, (name, sizes) in enumerate({"Posterior sd": spread, "True error": error}.items(), 4)
        ),
    ]
    about = "mean, peak and sd"
    return gallery("posterior", "The mixture's exact posterior", pictures, about, answer=answer)


def _draws(example: Example) -> Panel:
    pictures = [
        replace(_scored_picture(example, "mixture_draw", row, n), name=f"Draw {n + 1}", label="", colour=None)
        for n, row in enumerate(example.draws[:_SHOWN_DRAWS])
    ]
    return gallery("draws", "Draws from it", pictures, "each explains the observation", width=2.3)


def _limits(example: Example) -> Panel:
    pictures = [
        _scored_picture(example, key, rows, n) for n, (key, rows) in enumerate(example.limits.items(), 1)
    ]
    return gallery("limits", "Limits", [_truth(example, 0), *pictures], "the nearest that G can come")


def _restarts(s: RestoreSettings, example: Example, state: RestoreState) -> Panel:
    pictures, parts = [], example.problem.parts
    for row, (model, costs) in enumerate(zip(s.models, last_costs(s, state), strict=True)):
        found = np.hsplit(example.searches[model].pictures(state.searches[model].weights), parts)[0]
        pictures += [
            Picture(
                f"{MODELS[model]}, restart {n + 1}, cost {short(cost)}",
                pixels,
                row * s.restarts + n,
                (model,),
                caption=f"{cost / 1000:.1f}k" if cost >= 10_000 else f"{cost:.0f}",
                colour=METHODS[model].style.colour if n == costs.argmin() else None,
            )
            for n, (pixels, cost) in enumerate(zip(as_pictures(found), costs.tolist(), strict=True))
        ]
    about = ", then ".join(MODELS[model] for model in s.models) + ", with their costs"
    about += " (first picture)" * (parts > 1)
    answer = "Each start moves z until G(z) explains the observation. The lowest cost wins."
    return gallery("restarts", "Restarts", pictures, about, columns=s.restarts, answer=answer)


def _costs(s: RestoreSettings, state: RestoreState) -> Panel:
    costs = state.costs.array().reshape(-1, len(s.models), s.restarts)
    steps, lines = np.arange(len(costs), dtype=float), []
    for row, model in enumerate(s.models):
        style = METHODS[model].style if len(steps) < 4 else replace(METHODS[model].style, marker=None)
        for n in np.argsort(-costs[-1, row]).tolist():
            wins = n == costs[-1, row].argmin()
            look = replace(style, weight=0.9 if wins else 0.4, faint=not wins)
            lines.append(Line(f"{MODELS[model]} {n + 1}", (model,), look, steps, costs[:, row, n]))
    x = Axis("Step", whole=True, includes=(0, s.search_steps), quiet=True)
    y = Axis("Cost", log=True, quiet=True)
    return Panel("cost", "Cost by step", x, y, tuple(lines), subtitle="‖y − F(G(z))‖²/s² + ‖z‖²")
