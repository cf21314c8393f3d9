"""What the data lab says about a run. Each sentence claims no more than the table and the trials show."""

from estlab.engine.core.charts import short
from estlab.engine.core.wording import in_words, joined
from estlab.engine.labs.measured.fitting import TableStudy
from estlab.engine.labs.measured.learning_curves import FEWEST_TO_JUDGE, PAIR, LearningCurves
from estlab.engine.labs.measured.legend import GUESS_THE_MEAN, LAST_VALUE
from estlab.engine.labs.measured.skill import best_guess, has_clear_skill
from estlab.engine.labs.measured.state import MeasuredState

LONGEST_NAME = 30  # A column's name is cut after this many characters.

_GUESSES = {GUESS_THE_MEAN.key: "guessing the mean", LAST_VALUE.key: "repeating the last value"}
_MOST_ROWS_NAMED = 3


def main_answer(study: TableStudy, state: MeasuredState, curves: LearningCurves) -> str:
    """Return who errs least at the current size and by how much, or why no winner can be named."""
    start = f"With {study.settings.current_size:,} training rows,"
    return joined([f"{start} {_verdict(study, state, curves)}", decisive_rows_in_words(study, state)])


def winners(study: TableStudy, state: MeasuredState, curves: LearningCurves) -> list[str]:
    """Return the best estimator at the current size, then any level with it. With no skill, none wins."""
    (example,) = state.example
    if not any(has_clear_skill(study, example, key, curves.score(key)) for key in curves.keys):
        return []
    guess = best_guess(study.rows)
    return curves.leaders([key for key in curves.keys if curves.score(key) < guess.score])


def pair_has_skill(study: TableStudy, state: MeasuredState, curves: LearningCurves) -> bool:
    """Return whether the generative or the discriminative rule clearly beats the blind guesses.

    If neither does, it means nothing which of the two is ahead.
    """
    if not curves.has_pair:
        return False
    (example,) = state.example
    return any(
        has_clear_skill(study, example, key, min(curves.score(key), curves.last_score(key))) for key in PAIR
    )


def _verdict(study: TableStudy, state: MeasuredState, curves: LearningCurves) -> str:
    """Return the words that follow "With 30 training rows,"."""
    guess = best_guess(study.rows)
    if min(map(curves.score, curves.keys)) >= guess.score:
        so_far = " so far" if curves.trials < FEWEST_TO_JUDGE else ""
        return f"no estimator beats {_GUESSES[guess.key]}{so_far}."
    leaders = winners(study, state, curves)
    if not leaders:
        return f"no estimator clearly beats {_GUESSES[guess.key]}. {_why_unclear(study)}"

    best = leaders[0]
    name, *tied = (study.estimators[key].label for key in leaders)
    error = _error_in_words(study, curves.score(best))
    leaves = "typically leaves" if curves.is_median(best) else "leaves"
    if len(curves.keys) == 1:
        return f"{name} {leaves} {error}."
    if curves.trials < FEWEST_TO_JUDGE:
        standing = "leads so far"
    elif not tied:
        standing = "does best"
    elif len(tied) == 1:
        standing = f"is level with {tied[0]}"
    else:
        standing = "is level with others"
    return f"{name} {standing}. It {leaves} {error}."


def _why_unclear(study: TableStudy) -> str:
    """Return the sentence that says what the table has too little of."""
    if study.rows.series:
        return f"The held-out stretch of {len(study.rows.series.held_out):,} rows is too short to tell."
    groups = study.settings.chosen_split.groups
    pieces = "groups" if groups.largest > 1 else "rows"
    return f"{groups.count:,} {pieces} are too few to tell."


def _error_in_words(study: TableStudy, score: float) -> str:
    """Return a score in the target's own units, or as a share if there are several targets."""
    if len(study.picked.targets) > 1:
        return f"{short(100 * score, 2)}% of the targets' variance"
    (name,) = study.picked.targets
    sd = study.rows.y_sds.item()
    return f"an RMS error of {short(score**0.5 * sd, 2)} in {name[:LONGEST_NAME]}, whose sd is {short(sd, 2)}"


def decisive_rows_in_words(study: TableStudy, state: MeasuredState) -> str:
    """Return the sentence that names the rows which decide the fit alone, if there are any."""
    names = [f"{number:,}" for number in study.picked.selection.file_rows[state.decisive_rows].tolist()]
    if not names:
        return ""
    if len(names) == 1:
        return f"Row {names[0]} alone decides the fit: check it."
    if len(names) > _MOST_ROWS_NAMED:
        names[_MOST_ROWS_NAMED:] = [f"{len(names) - _MOST_ROWS_NAMED:,} more"]
    return f"Rows {in_words(names)} each decide a part of the fit alone: check them."


def crossover_in_words(curves: LearningCurves) -> str:
    """Return where the generative and the discriminative rule change places."""
    if crossovers := curves.crossovers():
        last = crossovers[-1]
        sentence = f"The {last.winner} rule takes the lead between {last.below:,} and {last.above:,} rows."
        return sentence if len(crossovers) == 1 else f"{sentence} The curves cross {len(crossovers)} times."
    if leads := curves.leads():
        winner = leads[0].winner
        (loser,) = set(PAIR) - {winner}
        return f"The {winner} rule beats the {loser} one wherever they clearly differ."
    return "The generative and discriminative rules do not clearly differ."


def split_in_words(study: TableStudy) -> str:
    """Return why the rows are split as they are, and how."""
    split = study.settings.chosen_split
    groups = f"{split.groups.count:,} groups"
    if study.rows.series:
        how = f"The last {len(study.rows.series.held_out):,} rows are held out"
        if split.groups.largest > 1:
            how += f", and each of the {groups} stays whole"
    elif split.kind == "groups":
        how = f"The rows form {groups}, and whole groups are held out"
    else:
        how = "Random rows are held out"
    return f"{split.why} {how}."
