"""The sentences above the panels. tests/engine/test_bayes_answers.py checks each claim that they make."""

import math

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.charts import LegendEntry, short
from estlab.engine.core.wording import in_words
from estlab.engine.labs.bayes.costs import ABSOLUTE, OWN_COST, SQUARED, ZERO_ONE
from estlab.engine.labs.bayes.legend import EXACT_ENTRIES
from estlab.engine.labs.bayes.plane_mixture import PlaneMixture
from estlab.engine.labs.bayes.posterior import Posterior
from estlab.engine.labs.bayes.radar import SPEED
from estlab.engine.labs.bayes.risks import ACCURACY, Risks

_MOST_DECIMALS = 12
_COST_NAMES = {SQUARED: "squared", ABSOLUTE: "absolute", ZERO_ONE: "0-1"}
_ANOTHER_PEAK = " Another peak is just as high."


def _to_a_hundredth_of(sd: float, value: float) -> str:
    """Write a guess with the decimals that the posterior's width makes meaningful."""
    decimals = int(np.clip(2 - round(math.log10(max(sd, 10**-_MOST_DECIMALS))), 0, _MOST_DECIMALS))
    return f"{value:z,.{decimals}f}".replace("-", "−")


def scalar_guesses(posterior: Posterior, guesses: dict[str, Array]) -> str:
    """Name the three best guesses, which are the estimates of this posterior of one data set."""
    sd = posterior.variance.item() ** 0.5
    mean, median, mode = (_to_a_hundredth_of(sd, guesses[key].item()) for key in OWN_COST)
    if mean == median == mode:
        return f"The posterior's mean (MMSE), median (MAE) and mode (MAP) agree: the best guess is {mean}."
    answer = f"The posterior's mean is {mean} (MMSE), its median {median} (MAE) and its mode {mode} (MAP)."
    return answer + _ANOTHER_PEAK if posterior.has_tied_modes().item() else answer


def radar_guesses(posterior: PlaneMixture) -> str:
    """Say how likely it is that the speed is negative, and name two guesses of it, for one posterior."""
    approaching = posterior.chance_below(np.zeros((1, 2)))[0, SPEED]
    sd = posterior.sds[SPEED]
    mean = _to_a_hundredth_of(sd, posterior.mean[0, SPEED])
    mode = _to_a_hundredth_of(sd, posterior.mode()[0, SPEED])
    answer = (
        f"The chance that it approaches is {_chance(approaching)}. "
        f"MMSE puts its speed at {mean} m/s, and MAP at {mode} m/s."
    )
    return answer + _ANOTHER_PEAK if posterior.has_tied_modes().item() else answer


def _chance(chance: float) -> str:
    """Write a chance as a percentage. Noisy data never make it certain."""
    if chance > 0.99:
        return "over 99%"
    if chance < 0.01:
        return "under 1%"
    return f"{chance:.0%}"


def coverages(chances: dict[str, float]) -> str:
    """Say how often each rule's interval holds θ. `chances` goes by the rules' keys."""
    exact = _chance(chances["credible"])
    clauses = [f"the exact interval holds θ {exact} of the time"]
    clauses.append(f"the network's {_chance(chances['neural_interval'])}")
    if "wrong_prior" in chances:
        clauses.append(f"the wrong prior's {_chance(chances['wrong_prior'])}")
    return f"In the long run, {in_words(clauses)}."


def _mse_beside_the_least(risks: Risks, key: str) -> str:
    """Give the end of a sentence about an estimator: its MSE, and how far that is from the MMSE's."""
    mse = risks.means[key][SQUARED]
    least = risks.means["mmse"][SQUARED]
    if mse == math.inf:
        return "has an infinite MSE: it follows x into the far tails of this noise."
    amount = f"about {short(mse)}" if risks.partly_drawn else short(mse)
    goal = f"about {short(least)}" if "mmse" in risks.errors else short(least)
    if mse <= least * (1 + ACCURACY):
        return f"reaches the least possible MSE, {goal}."
    if mse < 2 * least:
        excess = f"{short(100 * (mse / least - 1), 2)}% above"
    else:
        excess = f"{short(mse / least, 2)} times"
    if short(mse) == short(least):
        # Two equal figures with a gap between them would read as a contradiction.
        return f"has an MSE {excess} the least possible, {goal}."
    return f"has an MSE of {amount}, which is {excess} the least possible, {goal}."


def network_score(risks: Risks) -> str:
    """Say how near the network for the squared cost is to the MMSE."""
    return f"From pairs alone, the network {_mse_beside_the_least(risks, 'neural_mmse')}"


def own_score(risks: Risks, own: dict[str, LegendEntry]) -> str:
    """Say how near the best of the user's estimators is to the MMSE."""
    best = min(own, key=lambda key: risks.means[key][SQUARED])
    subject = "Your estimator" if len(own) == 1 else f"The best of yours, “{own[best].label}”,"
    return f"{subject} {_mse_beside_the_least(risks, best)}"


def _unbeaten(risks: Risks, cost: int) -> list[str]:
    """Give those of MMSE, MAE and MAP that neither of the other two clearly beats under this cost."""
    return [key for key in OWN_COST if not any(risks.beats(rival, key, cost) for rival in OWN_COST)]


def winners(risks: Risks) -> str:
    """Say which of MMSE, MAE and MAP wins each cost. Where the gap is too small to tell, they tie."""
    leaders = {name: _unbeaten(risks, cost) for cost, name in _COST_NAMES.items()}
    if all(len(keys) == len(OWN_COST) for keys in leaders.values()):
        return "Here MMSE, MAE and MAP do about equally well under every cost."
    if all(len(keys) == 1 for keys in leaders.values()):
        squared, absolute, zero_one = (EXACT_ENTRIES[key].label for (key,) in leaders.values())
        return (
            f"Of the three best guesses, {squared} wins the squared cost, {absolute} the absolute cost "
            f"and {zero_one} the 0-1 cost."
        )
    clauses = []
    for name, keys in leaders.items():
        labels = in_words(EXACT_ENTRIES[key].label for key in keys)
        if len(keys) == 1:
            clauses.append(f"{labels} wins the {name} cost")
        else:
            clauses.append(f"{'all' if len(keys) == len(OWN_COST) else labels} are close in the {name} cost")
    return f"Of the three best guesses, {'; '.join(clauses)}."


def beaten_map_note(risks: Risks) -> str:
    """Explain why MAP has lost its own cost, if it clearly has."""
    if any(risks.beats(rival, "map", ZERO_ONE) for rival in risks.repeats):
        return "MAP loses the 0-1 cost here. It is sure to be the best only as δ → 0."
    return ""
