"""What the legend's entries open: each one's formula under the settings in force, as Markdown."""

from estlab.engine.labs.gan.moment import Moment

# Each is the optimal D of a loss, in terms of the ratio r of the two densities.
OPTIMAL_SCORES = {
    "cross_entropy": r"\frac{1}{1 + r}",
    "least_squares": r"\frac{1}{1 + r}",
    "exponential": r"-\log r",
    "hinge": r"\operatorname{sign}(1 - r)",
}

_D_EARNINGS = r"\mathbb{E}_{\text{real}}\, \phi(t) + \mathbb{E}_{\text{generated}}\, \psi(t)"
_GAME = (
    r"$D$ gives each point a raw score $t$. It earns $\phi(t)$ for a real point and $\psi(t)$ for a "
    "generated one. The view Loss draws both."
)


def generator(moment: Moment) -> str:
    """Return what G is, and the objective that it trains on."""
    aim = r"\min_G \; \mathbb{E}_z\, \psi(t)" if moment.game.minimax else r"\max_G \; \mathbb{E}_z\, \phi(t)"
    return (
        "$$ x = G(z) $$\n\n"
        "The generator $G$ is a network that turns noise $z$ into a point $x$. It trains towards\n\n"
        f"$$ {aim} $$\n\n"
        f"where $t$ is the score of $G(z)$. {_GAME}\n\n"
        "**It is told** only how that score changes when a point moves. It never sees the real data."
    )


def averaged_generator(moment: Moment) -> str:
    """Return the running average of G's weights."""
    return (
        r"$$ \bar\theta \leftarrow a\, \bar\theta + (1 - a)\, \theta $$"
        "\n\n"
        r"After each iteration, the average $\bar\theta$ takes in a little of G's weights $\theta$. "
        f"Here $a$ is {moment.settings.average:g}. It starts lower, so the first weights are soon forgotten."
    )


def discriminator(moment: Moment) -> str:
    """Return the objective that D trains on, and how D(x) follows from its raw score."""
    penalty = r" - \text{penalty}" if moment.game.has_penalty else ""
    if moment.settings.loss == "cross_entropy":
        shown = r"The plots show $D(x) = 1/(1 + e^{-t})$."
    elif moment.is_mirrored:
        shown = "The plots show $D(x) = -t$."
    else:
        shown = "The plots show $D(x) = t$."
    return (
        rf"$$ \max_D \; {_D_EARNINGS}{penalty} $$"
        f"\n\nThe discriminator {_GAME} {shown}\n\n"
        "**It is told** a batch of real points and a batch of generated ones, and which is which."
    )


def optimal_discriminator(moment: Moment) -> str:
    """Return the best D against this G, or "" if the loss has none."""
    if moment.game.loss.omega is None:
        return ""
    closed_form = OPTIMAL_SCORES.get(moment.settings.loss)
    rule = (
        rf"$$ D^*(x) = {closed_form} $$"
        if closed_form
        else r"$$ t^* = \arg\max_t \; \phi(t) + r\, \psi(t) $$"
    )
    return (
        f"{rule}\n\n"
        "Here $r$ is the density of generated points at $x$, divided by the density of real points. "
        "When $G$ matches the data, $r = 1$ everywhere.\n\n"
        "**It is told** both densities, which no network is."
    )
