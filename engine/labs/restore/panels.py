"""The restorations side by side, the restarts and their costs, and PSNR against severity."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from engine.core import Array
from engine.core.charts import (
    DASHED,
    DOTTED,
    Axis,
    LegendEntry,
    Line,
    Mark,
    Panel,
    Picture,
    Sheet,
    SheetRow,
    Style,
    VerticalRule,
    View,
    gallery,
    sheet_panel,
    short,
)
from engine.core.data_file import DataFile
from engine.labs.restore.latent_search import psnr
from engine.labs.restore.problem import Example, crop_box
from engine.labs.restore.results import RestoreState, methods, psnrs, score, suffixes
from engine.labs.restore.settings import RestoreSettings
from engine.numerics.picture_space import as_pictures
from engine.parts.picture_sets import CREDITS, MODELS, knows

_LIMIT = (
    "The nearest that the {} comes when it is shown the clean picture: about the most that a search can give."
)
_METHODS = {
    entry.key: entry
    for entry in (
        LegendEntry("naive", "Naive", Style("grey", marker="cross"), "Undoes F with no model of pictures."),
        LegendEntry(
            "lmmse",
            "LMMSE",
            Style("ink", marker="plus"),
            "The best linear rule, from the mean and covariance of the training pictures.",
        ),
        LegendEntry(
            "gan",
            "GAN",
            Style("vermilion", marker="triangle"),
            "G(ẑ), where ẑ has the lowest cost that was found.",
        ),
        LegendEntry(
            "vae", "VAE", Style("blue", marker="circle"), "The same search, with G trained as a VAE."
        ),
        LegendEntry("gan_limit", "GAN's limit", Style("vermilion", DASHED, weight=0.6), _LIMIT.format("GAN")),
        LegendEntry("vae_limit", "VAE's limit", Style("blue", DOTTED, weight=0.6), _LIMIT.format("VAE")),
    )
}
_AXES = {
    "projections": Axis("Projections", log=True),
    "hole": Axis("Side of the hole (px)", whole=True),
    "blur_sd": Axis("Blur sd (px)", log=True),
    "low_side": Axis("Observed side (px)", log=True),
    "denoise_sd": Axis("Noise sd σ", log=True),
    "noise_sd": Axis("Noise sd σ", log=True),
    "bits": Axis("Bits", whole=True),
}


def view_of(s: RestoreSettings, example: Example, state: RestoreState) -> View:
    parts, costs = (
        example.problem.parts,
        state.costs.array().reshape(-1, len(s.models), s.restarts) if s.models else None,
    )
    found = {model: example.searches[model].pictures(state.searches[model].weights) for model in s.models}
    winners = dict(zip(s.models, costs[-1].argmin(axis=1).tolist(), strict=True)) if costs is not None else {}
    estimates = example.fixed | {model: found[model][winner] for model, winner in winners.items()}
    estimates = {method: estimates[method].reshape(parts, -1) for method in methods(s)}
    own = {method: psnr(rows, example.truth.reshape(parts, -1)) for method, rows in estimates.items()}

    rows: list[tuple[Panel, ...]] = [(_side_by_side(s, example, estimates, own),)]
    if costs is not None:
        rows.append((_restarts(s, found, costs[-1], parts), _costs(s, costs)))
    rows.append((_sweep(s, state, own), _means(s, state, own)))
    heights = (0.43, 0.27, 0.3) if parts > 1 else (0.29, 0.35, 0.36)
    credit = " ".join(CREDITS.values()) if parts > 1 else CREDITS.get(str(s.dataset), "")
    legend, insets = tuple(_METHODS[m] for m in methods(s)), (_crop(s.plain()),) if s.picture else ()
    return View(tuple(rows), legend, insets, note=_note(s), heights=heights, credit=credit)


def _note(s: RestoreSettings) -> str:
    missing = " or ".join(MODELS[model] for model in s.priors if model not in s.models)
    notes = [f"No {missing} knows these pictures yet. Train one in the Images lab, and save it."] * bool(
        missing
    )
    for model in s.models:
        if file := getattr(s, f"{model}_file"):
            stranger = (
                ""
                if knows(file, s.dataset)
                else ", which was trained on other pictures. Change it under Generators"
            )
            notes.append(f"The {MODELS[model]} is your {file.name}{stranger}.")
    return " ".join(notes)


def _side_by_side(
    s: RestoreSettings, example: Example, estimates: dict[str, Array], own: dict[str, Array]
) -> Panel:
    parts, columns = example.problem.parts, 2 + len(estimates)
    y, handle = example.problem.degrade.shown(example.y[0]), "mask" * (s.task == "inpaint")
    size = f"{example.y.size:,} number{'s' * (example.y.size != 1)}"
    pictures = [Picture("Observed", y, 1, label="Observed", caption=size, handle=handle)]
    for part, truth in enumerate(as_pictures(example.truth.reshape(parts, -1))):
        first, second = part * columns, ", second picture" * part
        pictures.append(Picture(f"Truth{second}", truth, first, label="Truth" * (not part)))
        for slot, (method, rows) in enumerate(estimates.items(), first + 2):
            entry, caption = _METHODS[method], f"{own[method][part]:.1f} dB"
            label, colour = entry.label * (not part), entry.style.colour if method in MODELS else None
            pictures.append(
                Picture(
                    entry.label + second, as_pictures(rows[part]), slot, (method,), label, caption, colour
                )
            )
    about = "with PSNR" if s.picture else "of a held-out picture, with PSNR"
    return gallery("pictures", "Restorations", pictures, about, parts * columns, columns=columns)


def _restarts(s: RestoreSettings, found: dict[str, Array], costs: Array, parts: int) -> Panel:
    pictures = [
        Picture(
            f"{MODELS[model]}, restart {n + 1}, cost {short(cost)}",
            pixels,
            row * s.restarts + n,
            (model,),
            caption=f"{cost / 1000:.1f}k" if cost >= 10_000 else f"{cost:.0f}",
            colour=_METHODS[model].style.colour if n == costs[row].argmin() else None,
        )
        for row, model in enumerate(s.models)
        for n, (pixels, cost) in enumerate(
            zip(as_pictures(np.split(found[model], parts, axis=1)[0]), costs[row].tolist(), strict=True)
        )
    ]
    about = ", then ".join(MODELS[model] for model in s.models) + "; the lowest cost wins"
    about += " (first picture)" * (parts > 1)
    return gallery("restarts", "Restarts", pictures, about, columns=s.restarts, width=1.4)


def _costs(s: RestoreSettings, costs: Array) -> Panel:
    steps, lines = np.arange(len(costs), dtype=float), []
    for row, model in enumerate(s.models):
        style = replace(
            _METHODS[model].style, marker=_METHODS[model].style.marker if len(steps) < 4 else None
        )
        for n in np.argsort(-costs[-1, row]).tolist():
            wins = n == costs[-1, row].argmin()
            look = replace(style, weight=0.9 if wins else 0.4, faint=not wins)
            lines.append(Line(f"{MODELS[model]} {n + 1}", (model,), look, steps, costs[:, row, n]))
    x, y = (
        Axis("Step", whole=True, includes=(0, s.search_steps), quiet=True),
        Axis("Cost", log=True, quiet=True),
    )
    return Panel("cost", "Cost by step", x, y, tuple(lines), subtitle="‖y − F(G(z))‖²/s² + ‖z‖²")


def _sweep(s: RestoreSettings, state: RestoreState, own: dict[str, Array]) -> Panel:
    now = getattr(s, s.severity)
    x = np.array(sorted({now, *getattr(s, f"{s.severity}_sweep")}), float)
    if len(x) == 1:
        return _by_picture(s, state, own)
    across = _AXES[s.severity] if x[0] > 0 else Axis(_AXES[s.severity].label, whole=_AXES[s.severity].whole)
    marks: list[Mark] = [VerticalRule(short(now), now, s.severity)]
    for method in methods(s):
        entry = _METHODS[method]
        found = [score(state, now if method.endswith("_limit") else at, method) for at in x.tolist()]
        mean, margin = np.array([(each.mean, each.margin) for each in found]).T
        if not state.blocks:
            alone = replace(entry.style, hollow=True, joined=False)
            marks.append(
                Line(f"{entry.label}, this picture", (method,), alone, np.array([now]), own[method][:1])
            )
        elif method.endswith("_limit"):
            marks.append(Line(entry.label, (method,), entry.style, x, mean, reference=True))
        else:
            marks.append(Line(entry.label, (method,), entry.style, x, mean, mean - margin, mean + margin))
    about = "means, with 95% bands" if state.blocks else "this picture; the means follow its search"
    about = f"first picture: {about}" if s.task == "separate" else about
    across, up = replace(across, includes=(x[0], x[-1]), quiet=True), Axis("PSNR (dB)", quiet=True)
    title = f"PSNR by {across.label[0].lower()}{across.label[1:]}"
    return Panel("sweep", title, across, up, tuple(marks), subtitle=about, compares=True, width=1.4)


def _by_picture(s: RestoreSettings, state: RestoreState, own: dict[str, Array]) -> Panel:
    """With no sweep, the room shows how often each method wins."""
    lines = []
    for method in methods(s):
        entry = _METHODS[method]
        values = psnrs(state, getattr(s, s.severity), method) if state.blocks else own[method][:1]
        style = replace(entry.style, joined=entry.style.marker is None, hollow=not state.blocks)
        lines.append(Line(entry.label, (method,), style, np.arange(1.0, len(values) + 1), values))
    about = "held out" if state.blocks else "this one; the others follow its search"
    about = f"first picture: {about}" if s.task == "separate" else about
    axes = Axis("Picture", whole=True, quiet=True), Axis("PSNR (dB)", quiet=True)
    return Panel("sweep", "PSNR by picture", *axes, tuple(lines), subtitle=about, width=1.4)


def _means(s: RestoreSettings, state: RestoreState, own: dict[str, Array]) -> Panel:
    now, shown = getattr(s, s.severity), ["naive", "lmmse", *s.models]
    columns = (
        ("Mean", "± 95%", "This one") if len(suffixes(s)) == 1 else ("First", "± 95%", "Second", "± 95%")
    )
    rows = []
    for method in shown:
        found = [score(state, now, method, part) for part in range(len(suffixes(s)))]
        numbers = *(number for each in found for number in (each.mean, each.margin)), float(own[method][0])
        entry = _METHODS[method]
        rows.append(SheetRow(entry.label, entry.style.colour, numbers[: len(columns)], (method,)))
    sheet = Sheet("Method", columns, tuple(rows), decimals=1, wins=("most", "", "most"))
    count = score(state, now, "lmmse").count
    about = f"over {count} held-out picture{'s' * (count != 1)}" * bool(count)
    return sheet_panel("means", "PSNR in dB", sheet, about)


@lru_cache(maxsize=2)
def _crop(s: RestoreSettings) -> Panel:
    assert isinstance(s.picture, DataFile)
    (top, left, side), pixels = crop_box(s), s.picture.arrays["pixels"] / np.float32(255)
    shown, kept = 0.35 * pixels + 0.2, np.s_[top : top + side, left : left + side]
    shown[kept] = pixels[kept]
    return gallery("picture", "Drag to crop", [Picture(s.picture.name, shown, 0, handle="crop")])
