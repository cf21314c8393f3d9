"""The sentences of a run on a set. tests/engine/test_restore_sentences.py checks each claim in them."""

from collections.abc import Sequence

from estlab.engine.core.charts import short
from estlab.engine.core.data_file import DataFile
from estlab.engine.core.wording import in_words, joined
from estlab.engine.lab_common.picture_sets import MODEL_NOUNS, MODELS, knows
from estlab.engine.labs.restore.diffusion_rule import RUNS
from estlab.engine.labs.restore.example import Example
from estlab.engine.labs.restore.methods import METHODS, POSTERIOR_CHOICES, contenders
from estlab.engine.labs.restore.picture_marks import in_db
from estlab.engine.labs.restore.results import RestoreState, ShownPsnrs, last_costs, psnrs, scored_count
from estlab.engine.labs.restore.scores import leaders, mse_of
from estlab.engine.labs.restore.settings import RestoreSettings
from estlab.engine.labs.restore.sweeps import ScoredPoint, sweeps

_FEWEST_FOR_A_TEST = 2  # One picture has no standard error.
_TOO_FEW = "A winner can be named once two held-out pictures have been scored."
_NAIVE_IS_OBSERVED = ("denoise", "deblur", "superresolve", "colorize", "separate")
_APPROXIMATIONS = {
    "dequantize": "the LMMSE rule's error is taken as Gaussian",
    "separate": "each picture's partner is taken as Gaussian",
}


def verdict(s: RestoreSettings, state: RestoreState, shown: ShownPsnrs) -> str:
    """Say which method is best: on the user's own picture if there is one, and otherwise on average."""
    if s.picture or scored_count(s, state) < _FEWEST_FOR_A_TEST:
        return verdict_on_shown(s, shown)
    return verdict_on_held_out(s, state)


def _on_shown(s: RestoreSettings) -> str:
    """Open a sentence about the shown picture. Of two that are mixed, the first is scored."""
    return "On the first picture of this mix" if s.parts > 1 else "On this picture"


def _over(s: RestoreSettings, count: int) -> str:
    """Open a sentence about so many held-out pictures, or mixes of two."""
    if s.parts > 1:
        return f"Over {count} mixes, scored on the first picture of each"
    return f"Over {count} pictures"


def verdict_on_shown(s: RestoreSettings, shown: ShownPsnrs) -> str:
    """Name the method that is nearest to the shown picture, with any whose caption reads the same."""
    scores = {method: float(shown[method][0]) for method in contenders(s)}
    best = in_db(max(scores.values()))
    nearest = [METHODS[method].label for method, score in scores.items() if in_db(score) == best]
    verb = "come" if len(nearest) > 1 else "comes"
    sentence = f"{_on_shown(s)}, {in_words(nearest)} {verb} nearest: {best}."
    if METHODS["naive"].label in nearest and s.task in _NAIVE_IS_OBSERVED:  # No picture bears that name.
        sentence += " Naive is the observed picture itself."
    return sentence


def verdict_on_held_out(s: RestoreSettings, state: RestoreState) -> str:
    """Name the winner over the held-out pictures, or all that are too close to call, each with its mean."""
    count = scored_count(s, state)
    if count < _FEWEST_FOR_A_TEST:
        return _TOO_FEW
    scores = {method: psnrs(s, state, method) for method in contenders(s)}
    means = {method: in_db(values.mean()) for method, values in scores.items()}
    leading = leaders(scores)
    over = _over(s, count)
    against = "" if "lmmse" in leading else f", against {means['lmmse']} for LMMSE"
    if len(leading) == 1:
        (winner,) = leading
        return f"{over}, {METHODS[winner].label} wins with {means[winner]}{against}."
    listed = in_words(f"{METHODS[method].label} has {means[method]}" for method in leading)
    return f"{over}, there is no clear winner: {listed}{against}."


def who_wins(s: RestoreSettings, state: RestoreState, methods: Sequence[str], sweep: str, label: str) -> str:
    """Name the winner at each point of a sweep that has been scored. It says nothing of those between."""
    wins: dict[str, list[str]] = {}
    undecided = []
    for x in sweeps(s)[sweep].values:
        at = ScoredPoint(sweep, x)
        if scored_count(s, state, at) < _FEWEST_FOR_A_TEST:
            continue
        best, *too_close = leaders({method: psnrs(s, state, method, at) for method in methods})
        if too_close:
            undecided.append(short(x))
        else:
            wins.setdefault(best, []).append(short(x))
    clauses = [f"{METHODS[method].label} wins at {in_words(places)}" for method, places in wins.items()]
    if undecided:
        clauses.append(f"there is no clear winner at {in_words(undecided)}")
    if not clauses:
        return _TOO_FEW
    part = ", for the first picture" if s.parts > 1 else ""
    return f"{label}{part}: {'; '.join(clauses)}."


def price_of_a_draw(s: RestoreSettings, state: RestoreState) -> str:
    """Compare the posterior's mean, its peak and a draw by their MSE, which is what the mean minimises."""
    count = scored_count(s, state)
    if count < _FEWEST_FOR_A_TEST:
        return "The mixture's estimate is the mean of its posterior."
    mean, peak, draw = (mse_of(psnrs(s, state, method)).mean() for method in POSTERIOR_CHOICES)
    return (
        f"Over {count} pictures, the posterior's peak has {peak / mean:.1f} times the squared error of its "
        f"mean, and a random draw {draw / mean:.1f} times."
    )


def runs_and_their_mean(s: RestoreSettings, state: RestoreState, shown: ShownPsnrs) -> str:
    """Compare one diffusion run, and the mixture's posterior mean, with the mean of the runs by their MSE."""
    count = scored_count(s, state)
    only_shown = bool(s.picture) or count < _FEWEST_FOR_A_TEST

    def error(method: str) -> float:
        scores = shown[method][:1] if only_shown else psnrs(s, state, method)
        return float(mse_of(scores).mean())

    def times(method: str) -> str:
        return f"{error(method) / error('diffusion'):.1f} times"

    where = _on_shown(s) if only_shown else _over(s, count)
    sentence = f"{where}, one run has {times('diffusion_run')} the squared error of the mean of {RUNS} runs"
    if s.has_posterior:
        sentence += f", and the mixture's mean {times('mixture')}"
    return sentence + "."


def cost_in_words(cost: float) -> str:
    """Write a cost in the few letters that fit under a restart."""
    if cost >= 1e6:
        return f"{short(cost / 1e6, 2)}M"
    if cost >= 1e4:
        return f"{cost / 1e3:.0f}k"
    return short(cost, 3)


def lowest_costs(s: RestoreSettings, state: RestoreState) -> str:
    """Say what the search does, and give each generator's lowest cost now."""
    lowest = in_words(
        f"{cost_in_words(costs.min())} for the {MODELS[model]}"
        for model, costs in last_costs(s, state).items()
    )
    return (
        "A generator G turns numbers z into a picture. The search starts from several z, and moves each to "
        f"lower a cost: the misfit of G(z) to y, plus ‖z‖². The lowest cost wins: {lowest}."
    )


def note(s: RestoreSettings, example: Example) -> str:
    """Give what the user should know about every panel."""
    notes = [s.remark(), *_about_generators(s)]
    if "mixture" in s.priors and not s.has_posterior:
        notes.append(f"The mixture's estimate is an approximation here: {_APPROXIMATIONS[s.task]}.")
    if not example.y.size:
        notes.append("Every pixel is hidden, so each method can only guess from its prior.")
    return joined(notes)


def _about_generators(s: RestoreSettings) -> list[str]:
    """Give a sentence for the generators that are wanted and missing, and for each of the user's own."""
    notes = []
    missing = [MODEL_NOUNS[model] for model in MODELS if model in s.priors and model not in s.generators]
    if missing:
        notes.append(
            f"No {' or '.join(missing)} knows these pictures yet. Train one in the Images lab, and save it."
        )
    for model in s.generators:
        file = s.generator_file(model)
        if not isinstance(file, DataFile):
            continue
        yours = f"The {MODEL_NOUNS[model]} is your {file.name}"
        if knows(file, s.dataset):
            notes.append(f"{yours}.")
        else:
            notes.append(f"{yours}, which was trained on other pictures. Change it under Search.")
    return notes
