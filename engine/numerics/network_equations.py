"""A neural network u(X, α) and backpropagation, as a textbook prints them. Each column is one sample.

The slides' step of stochastic gradient descent is α ← α − μ·[J_α u(X, α)]ᵀ·∇_U C. Backpropagation works
out that product without forming the Jacobian J.

The labs run network.py, which is faster. tests/engine/test_gan_equations.py shows that the two agree.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from estlab.engine.core import Array


class Layer(NamedTuple):
    """The parameters of one layer, or a cost's derivatives by them."""

    w: Array  # (units, inputs)
    b: Array  # (units, 1)


class PlainNetwork(NamedTuple):
    """The parameters α, and the activation σ that follows every layer but the last."""

    layers: Sequence[Layer]
    sigma: Callable[[Array], Array]
    sigma_slope: Callable[[Array], Array]


class ForwardPass(NamedTuple):
    """What each layer was given, and what it made of it."""

    inputs: list[Array]  # h₀ = X, h₁, …
    sums: list[Array]  # a₁, a₂, …

    @property
    def output(self) -> Array:
        """U = u(X, α), the last layer's sums."""
        return self.sums[-1]


class Gradients(NamedTuple):
    """The derivatives of a cost C."""

    by_layer: list[Layer]  # [J_α u]ᵀ·∇_U C
    by_input: Array  # [J_X u]ᵀ·∇_U C


def forward(network: PlainNetwork, x: Array) -> ForwardPass:
    """Return aₖ = Wₖ·hₖ₋₁ + bₖ and hₖ = σ(aₖ) for each layer k, from h₀ = X."""
    inputs = []
    sums = []
    h = x
    for w, b in network.layers:
        a = w @ h + b
        inputs.append(h)
        sums.append(a)
        h = network.sigma(a)
    return ForwardPass(inputs, sums)


def backpropagate(network: PlainNetwork, x: Array, by_output: Array) -> Gradients:
    """Return the derivatives of C, given ∇_U C as (outputs, samples). This is the chain rule.

    With δₖ = ∂C/∂aₖ, and δ = ∇_U C at the last layer:

        ∂C/∂Wₖ = δₖ·hₖ₋₁ᵀ     ∂C/∂bₖ = Σ δₖ     ∂C/∂hₖ₋₁ = Wₖᵀ·δₖ     δₖ₋₁ = σ′(aₖ₋₁) ⊙ ∂C/∂hₖ₋₁
    """
    inputs, sums = forward(network, x)
    by_layer: list[Layer] = []
    delta = by_output
    for k in reversed(range(len(network.layers))):
        by_layer.insert(0, Layer(w=delta @ inputs[k].T, b=delta.sum(axis=1, keepdims=True)))
        by_input = network.layers[k].w.T @ delta
        if k > 0:
            delta = network.sigma_slope(sums[k - 1]) * by_input
    return Gradients(by_layer, by_input)


def moved(network: PlainNetwork, gradients: Gradients, step: float) -> PlainNetwork:
    """Return the network with α + step·∇_α C. A step of −μ descends, and one of +μ climbs."""
    layers = [
        Layer(layer.w + step * gradient.w, layer.b + step * gradient.b)
        for layer, gradient in zip(network.layers, gradients.by_layer, strict=True)
    ]
    return network._replace(layers=layers)
