"""The GAN written plainly, with autograd for its gradients."""

from functools import partial
from itertools import pairwise

import autograd.numpy as anp
import numpy as np
from autograd import elementwise_grad, value_and_grad


def sigmoid(t):
    return 1 / (1 + anp.exp(-t))


PLAIN_TERMS = {
    "cross_entropy": (lambda t: anp.log(sigmoid(t)), lambda t: anp.log(1 - sigmoid(t))),
    "least_squares": (lambda d: -((1 - d) ** 2) / 2, lambda d: -(d**2) / 2),
    "exponential": (lambda d: -anp.exp(-d / 2), lambda d: -anp.exp(d / 2)),
    "hinge": (lambda d: -anp.maximum(0, 1 - d), lambda d: -anp.maximum(0, 1 + d)),
    "wasserstein": (lambda d: d, lambda d: -d),
}
PLAIN_ACTIVATIONS = {
    "relu": lambda h: anp.where(h > 0, h, 0),
    "leaky_relu": lambda h: anp.where(h > 0, h, 0.2 * h),
    "tanh": anp.tanh,
}


def plain_network(sizes, activation, weights, x):
    used = 0
    for number, (inputs, outputs) in enumerate(pairwise(sizes)):
        matrix = weights[used : used + outputs * (inputs + 1)].reshape(outputs, inputs + 1)
        used += matrix.size
        x = anp.dot(matrix[:, :-1], PLAIN_ACTIVATIONS[activation](x) if number else x) + matrix[:, -1:]
    return x


class PlainPlayer:
    def __init__(self, weights, s):
        self.weights, self.s, self.moments, self.count = weights.astype(float), s, (0, 0), 0

    def descend(self, loss, rate):
        s, (value, gradient) = self.s, value_and_grad(loss)(self.weights)
        if s.optimiser == "adam":
            first, second = self.moments
            self.moments = first, second = (
                s.beta1 * first + (1 - s.beta1) * gradient,
                s.beta2 * second + (1 - s.beta2) * gradient**2,
            )
            self.count += 1
            gradient = (
                first / (1 - s.beta1**self.count) / (np.sqrt(second / (1 - s.beta2**self.count)) + 1e-8)
            )
        self.weights = self.weights - rate * gradient
        return value


def plain_training(lab, iterations):
    """Train by autograd in double precision, from the lab's first weights and on its random numbers."""
    s, start, dimensions = lab.settings, lab.start(), len(lab.draw(0)[0].real)
    generate = partial(plain_network, [s.latent_size, *[s.g_width] * s.g_depth, dimensions], s.g_activation)
    score = partial(plain_network, [dimensions, *[s.d_width] * s.d_depth, 1], s.d_activation)
    g, d, (phi, psi) = PlainPlayer(start.g.weights, s), PlainPlayer(start.d.weights, s), PLAIN_TERMS[s.loss]

    def d_loss(noise, weights):
        real, fake = noise.real.astype(float), generate(g.weights, noise.d_latent)
        slope = elementwise_grad(partial(score, weights))
        penalty = s.r1 / 2 * anp.sum(slope(real) ** 2) / s.batch
        if s.loss == "wasserstein":
            between = anp.sqrt(anp.sum(slope(fake + noise.mix * (real - fake)) ** 2, axis=0) + 1e-300)
            penalty = penalty + s.lipschitz * anp.mean(anp.maximum(between - 1, 0) ** 2)
        return penalty - anp.mean(phi(score(weights, real))) - anp.mean(psi(score(weights, fake)))

    def g_loss(noise, weights):
        scores = score(d.weights, generate(weights, noise.g_latent))
        return anp.mean(psi(scores) if s.generator_loss == "minimax" else -phi(scores))

    average, (edit,) = g.weights, s.edits
    for done in range(1, iterations + 1):
        decay, noises = min(1, s.decay_after / done) ** 2 if s.decay_after else 1, lab.draw(done - 1)
        for noise in noises[: s.d_steps]:
            d.descend(partial(d_loss, noise), s.d_rate * decay)
        for noise in noises[: s.g_steps]:
            rate = edit.changes[0][1] if done > edit.iteration else s.g_rate
            last_loss = g.descend(partial(g_loss, noise), rate * decay)
        keep = min(s.average, done / (done + 9))
        average = keep * average + (1 - keep) * g.weights
    return partial(generate, average), last_loss
