"""The views of a run on a set, and its panels about the shown picture."""

from collections.abc import Callable, Container, Iterator, Mapping
from dataclasses import replace

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.charts import Axis, Line, Panel, Picture, Tab, View, gallery, short
from estlab.engine.core.wording import counted
from estlab.engine.lab_common.picture_sets import CREDITS, MODELS
from estlab.engine.labs.restore import answers, score_panels
from estlab.engine.labs.restore.example import Example
from estlab.engine.labs.restore.given_pictures import BUILT_IN_PHOTOS, CAT
from estlab.engine.labs.restore.methods import METHODS, legend, rivals
from estlab.engine.labs.restore.picture_marks import (
    LEAST_TOP,
    awaited_picture,
    bar_caption,
    crop_panel,
    estimate_picture,
    sizes_of,
    with_colour_bar,
)
from estlab.engine.labs.restore.problem import search_tolerance
from estlab.engine.labs.restore.results import RestoreState, estimates, last_costs, search_costs
from estlab.engine.labs.restore.settings import RestoreSettings
from estlab.engine.numerics.picture_space import as_pictures

_SHOWN_DRAWS = 4
_SHOWN_DIFFUSION_STEPS = 9
_WIDE = 2.3  # A row of pictures is this many times as wide as the sheet beside it.
_FEW_STEPS = 4  # A curve with fewer points gets markers, so that it can be seen.
_PART_NAMES = ("", ", second picture")
_MAIN_GALLERIES = ("pictures", "posterior", "runs", "restarts")
_QUICKEST_FIRST = ("lmmse", "diffusion", "mixture")


def tabs_of(s: RestoreSettings) -> tuple[Tab, ...]:
    """Give the views. The lab opens on the first: the network's, or the posterior if the mixture is alone."""
    sweeps = tuple(score_panels.SWEEP_PANELS.values())
    if s.parts > 1:  # Twice the pictures need all the width, so the means go beside the sweeps.
        tabs = [Tab("pictures", "Pictures", (("pictures",),))]
        winners = Tab("winners", "Who wins", ((*sweeps, "means"),))
    else:
        tabs = [Tab("pictures", "Pictures", (("pictures", "means"),))]
        winners = Tab("winners", "Who wins", (sweeps,))
    if s.models:
        tabs.append(Tab("search", "Search", (("restarts",), ("cost", "limits"))))
    if s.has_posterior:
        posterior = Tab("posterior", "Posterior", (("posterior",), ("draws", "choices")))
        if s.generators or s.network:
            tabs.append(posterior)
        else:
            tabs.insert(0, posterior)
    if s.has_diffusion:
        tabs.append(Tab("diffusion", "Diffusion", (("runs",), ("levels",)), heights=(0.56, 0.44)))
    if s.network:
        tabs.insert(0, Tab("network", "Network", (("pictures", "losses"),)))
    return *tabs, winners


def view_of(s: RestoreSettings, example: Example, state: RestoreState, wanted: Container[str]) -> View:
    """Give the view, with only the panels whose keys are wanted."""
    found = estimates(s, example, state)
    shown = {method: example.psnrs(estimate) for method, estimate in found.items()}
    makers: dict[str, Callable[[], Panel]] = {
        "pictures": lambda: _side_by_side(s, example, found, answers.verdict(s, state, shown)),
        **score_panels.makers(s, state, shown),
    }
    if s.models:
        makers["restarts"] = lambda: _restarts(s, example, state)
        makers["cost"] = lambda: _costs(s, state)
        makers["limits"] = lambda: _limits(s, example)
    if s.has_posterior:
        makers["posterior"] = lambda: _posterior(s, example, answers.price_of_a_draw(s, state))
        makers["draws"] = lambda: _draws(s, example)
    if s.has_diffusion:
        makers["runs"] = lambda: _runs(s, example, answers.runs_and_their_mean(s, state, shown))
        makers["levels"] = lambda: _levels(s, example)
    rows = tuple((make(),) for key, make in makers.items() if key in wanted)
    return _view(s, example, rows)


def previews_of(s: RestoreSettings, example: Example, wanted: Container[str]) -> Iterator[View]:
    """Yield the truth and the observation at once, and then again with each restoration as it is found.

    They stand in the place of the view's main gallery. A view that has none gets no previews.
    """
    key = next((key for key in _MAIN_GALLERIES if key in wanted), None)
    if key is None:
        return
    found: dict[str, Array] = {}

    def preview(answer: str) -> View:
        rows = [(replace(_side_by_side(s, example, found, answer), key=key),)]
        if "means" in wanted:  # It keeps its room, so that the pictures do not move when it is filled.
            rows.append((score_panels.blank_means(s),))
        return _view(s, example, tuple(rows))

    for method in sorted(example.problem.direct_methods, key=_QUICKEST_FIRST.index):
        yield preview(f"Working out the next restoration: {METHODS[method].label}…")
        found |= example.estimates_by(method)
    if s.models:
        yield preview("Choosing where the search starts…")


def _view(s: RestoreSettings, example: Example, rows: tuple[tuple[Panel, ...], ...]) -> View:
    """Give these panels with the legend, the inset, the note and the credit."""
    insets = (crop_panel(s.given_picture, s.crop_box),) if s.given_picture else ()
    return View(rows, legend(s), insets, note=answers.note(s, example), credit=_credit(s))


def _credit(s: RestoreSettings) -> str:
    """Give the source of each built-in picture on screen."""
    sources = [CREDITS.get(str(dataset), "") for dataset in s.datasets]
    if s.picture == CAT:
        sources.append(BUILT_IN_PHOTOS[CAT])
    return " ".join(sources).strip()


def _part_of(s: RestoreSettings, row: Array, part: int) -> Array:
    """Give one part of a single x as a picture."""
    return as_pictures(row.reshape(s.parts, -1)[part])


def _scored(
    s: RestoreSettings, example: Example, method: str, row: Array, slot: int, part: int = 0
) -> Picture:
    """Give one part of an estimate of the shown picture, with its PSNR."""
    picture = estimate_picture(method, _part_of(s, row, part), slot, example.psnrs(row)[part])
    return replace(picture, name=picture.name + _PART_NAMES[part])


def _truth(s: RestoreSettings, example: Example, slot: int, part: int = 0) -> Picture:
    return Picture("Truth" + _PART_NAMES[part], _part_of(s, example.truth, part), slot, label="Truth")


def _observed(s: RestoreSettings, example: Example, slot: int) -> Picture:
    (y,) = example.y
    pixels = example.problem.degrade.shown(y)
    handle = "mask" if s.task == "inpaint" else ""
    return Picture(
        "Observed", pixels, slot, label="Observed", caption=counted(len(y), "number"), handle=handle
    )


def _side_by_side(s: RestoreSettings, example: Example, found: Mapping[str, Array], answer: str) -> Panel:
    """Give a row for each part: the truth, the observation (in the first row only), and the estimates."""
    row_length = 2 + len(rivals(s))
    pictures = [_observed(s, example, slot=1)]
    for part in range(s.parts):
        first_slot = part * row_length
        pictures.append(_truth(s, example, first_slot, part))
        for slot, method in enumerate(rivals(s), first_slot + 2):
            if method in found:
                pictures.append(_scored(s, example, method, found[method], slot, part))
            else:
                blank = awaited_picture(method, _part_of(s, example.truth, part), slot)
                pictures.append(replace(blank, name=blank.name + _PART_NAMES[part]))
    return gallery(
        "pictures",
        "Restorations",
        pictures,
        subtitle="with PSNR" if s.picture else "of a held-out picture, with PSNR",
        slots=s.parts * row_length,
        columns=row_length if s.parts > 1 else 0,
        width=_WIDE,
        answer=answer,
    )


def _posterior(s: RestoreSettings, example: Example, answer: str) -> Panel:
    """Give the posterior's mean and peak, and maps of the error that it expects and of the true one."""
    mean = example.direct_estimates["mixture"]
    spread = sizes_of(as_pictures(example.draws).std(axis=0, ddof=1))
    error = sizes_of(_part_of(s, mean, 0) - _part_of(s, example.truth, 0))
    top = max(float(spread.max()), LEAST_TOP)

    def map_of(name: str, sizes: Array, slot: int) -> Picture:
        return Picture(name, with_colour_bar(sizes, top), slot, ("mixture",), name, bar_caption(top))

    mean_picture = _scored(s, example, "mixture", mean, slot=2)
    peak_picture = _scored(s, example, "mixture_map", example.direct_estimates["mixture_map"], slot=3)
    pictures = [
        _truth(s, example, slot=0),
        _observed(s, example, slot=1),
        replace(mean_picture, label=f"{mean_picture.label}: the mean"),
        replace(peak_picture, label=f"{peak_picture.label}: the peak"),
        map_of("Posterior sd", spread, slot=4),
        replace(map_of("True error", error, slot=5), label="The mean's true error"),
    ]
    title = "The posterior under a wrong model" if s.is_misled else "The exact posterior"
    subtitle = "the prior is a mixture of Gaussians, fitted to training pictures"
    return gallery("posterior", title, pictures, subtitle, answer=answer)


def _draws(s: RestoreSettings, example: Example) -> Panel:
    pictures = []
    for slot, row in enumerate(example.draws[:_SHOWN_DRAWS]):
        picture = _scored(s, example, "mixture_draw", row, slot)
        pictures.append(replace(picture, name=f"Draw {slot + 1}", label="", colour=None))
    return gallery("draws", "Random draws from the posterior", pictures, "with PSNR", width=_WIDE)


def _runs(s: RestoreSettings, example: Example, answer: str) -> Panel:
    """Give the diffusion model's mean and its first runs, above the mixture's mean and exact draws.

    Without an exact posterior, the second row has the linear rule and the other runs.
    """
    columns = 2 + _SHOWN_DRAWS

    def mean(method: str, slot: int) -> Picture:
        picture = _scored(s, example, method, example.direct_estimates[method], slot)
        return replace(picture, label=f"{picture.label}: mean")

    def singles(method: str, name: str, rows: Array, first: int, first_slot: int) -> list[Picture]:
        pictures = []
        for place, row in enumerate(rows[first : first + _SHOWN_DRAWS]):
            label = f"{name} {first + place + 1}"
            picture = _scored(s, example, method, row, first_slot + place)
            pictures.append(replace(picture, name=label, label=label))
        return pictures

    ends = example.diffusion_runs.ends
    pictures = [_truth(s, example, slot=0), mean("diffusion", slot=1)]
    pictures += singles("diffusion_run", "Run", ends, first=0, first_slot=2)
    pictures.append(_observed(s, example, slot=columns))
    title = "Diffusion, an approximate posterior"
    if s.has_posterior:
        pictures.append(mean("mixture", slot=columns + 1))
        pictures += singles("mixture_draw", "Draw", example.draws, first=0, first_slot=columns + 2)
        title += ", above the mixture's" + ("" if s.is_misled else " exact one")
    else:
        pictures.append(_scored(s, example, "lmmse", example.direct_estimates["lmmse"], slot=columns + 1))
        pictures += singles("diffusion_run", "Run", ends, first=_SHOWN_DRAWS, first_slot=columns + 2)
    subtitle = "each run starts from other noise"
    return gallery("runs", title, pictures, subtitle, columns=columns, answer=answer)


def _levels(s: RestoreSettings, example: Example) -> Panel:
    """Give the first diffusion run at some of its steps: the noisy picture, above the guess that it gives."""
    runs = example.diffusion_runs
    steps = np.linspace(0, len(runs.noisy) - 1, _SHOWN_DIFFUSION_STEPS).round().astype(int)
    noisy = []
    guesses = []
    for slot, step in enumerate(steps.tolist()):
        number = f"step {step + 1}"
        noisy.append(Picture(f"Run 1 at {number}", as_pictures(runs.noisy[step]), slot))
        guess = as_pictures(runs.guesses[step])
        guesses.append(
            Picture(f"Its guess at {number}", guess, _SHOWN_DIFFUSION_STEPS + slot, caption=number)
        )
    subtitle = "Top: noisy. Bottom: denoised, and then corrected by y. The next step adds less noise to that."
    return gallery("levels", "How run 1 is made", noisy + guesses, subtitle, columns=_SHOWN_DIFFUSION_STEPS)


def _limits(s: RestoreSettings, example: Example) -> Panel:
    pictures = [_truth(s, example, slot=0)]
    for slot, (method, row) in enumerate(example.limits.items(), 1):
        pictures.append(_scored(s, example, method, row, slot))
    return gallery("limits", "Each G's limit", pictures, "how near it gets when it is shown the truth")


def _restarts(s: RestoreSettings, example: Example, state: RestoreState) -> Panel:
    """Give a row for each generator, with the picture that each start has reached. The winner is framed."""
    pictures: list[Picture] = []
    for model, costs in last_costs(s, state).items():
        rows = example.searches[model].pictures(state.searches[model].weights)
        for restart, (row, cost) in enumerate(zip(rows, costs.tolist(), strict=True)):
            wins = restart == costs.argmin()
            picture = Picture(
                f"{MODELS[model]}, restart {restart + 1}, cost {short(cost)}",
                _part_of(s, row, 0),
                slot=len(pictures),
                tags=(model,),
                caption=f"cost {answers.cost_in_words(cost)}",
                colour=METHODS[model].style.colour if wins else None,
            )
            pictures.append(picture)
    generators = " above, ".join(MODELS[model] for model in s.models)
    if len(s.models) > 1:
        generators += " below"
    subtitle = f"{generators}; the lowest cost is framed"
    title = "G(z) from each start" + (", first picture" if s.parts > 1 else "")
    return gallery(
        "restarts", title, pictures, subtitle, columns=s.restarts, answer=answers.lowest_costs(s, state)
    )


def _costs(s: RestoreSettings, state: RestoreState) -> Panel:
    """Give the plot of each restart's cost at each step. The winner is drawn last and boldest."""
    steps = np.arange(state.costs.length, dtype=float)
    lines = []
    for model, costs in search_costs(s, state).items():
        style = METHODS[model].style
        if len(steps) >= _FEW_STEPS:
            style = replace(style, marker=None)
        last = costs[-1]
        for restart in np.argsort(-last).tolist():
            wins = restart == last.argmin()
            look = replace(style, weight=0.9 if wins else 0.4, faint=not wins)
            lines.append(Line(f"{MODELS[model]} {restart + 1}", (model,), look, steps, costs[:, restart]))
    x = Axis("Step of the search", whole=True, includes=(0, s.search_steps))
    y = Axis("Cost", log=True)
    misfit = "(distance from y's cells)²" if s.task == "dequantize" else "‖y − F(G(z))‖²"
    subtitle = f"{misfit}/s² + ‖z‖², with s = {short(search_tolerance(s), 2)}"
    return Panel("cost", "Each start's cost", x, y, tuple(lines), subtitle=subtitle)
