"""The loss of a variational autoencoder (Kingma and Welling, 2014), and its gradients. Samples are columns.

The encoder gives each x a Gaussian over z, with the mean m and the sd s. The decoder G gets one draw from
it, z = m + s·ε with ε standard normal, so that the gradient can pass through the draw. The loss is

    Σ (x − G(z))²/(2σ²)  +  Σ (m² + s² − 1 − 2·log s)/2,

which is minus the evidence lower bound, up to a constant.
"""

from typing import NamedTuple

import numpy as np

from estlab.engine.core import Array
from estlab.engine.numerics.network import Network


class Evidence(NamedTuple):
    """The two terms of the loss as means over the batch, and the gradients of their sum."""

    misfit: float
    divergence: float  # It measures how far the encoder's Gaussian is from N(0, I).
    by_decoder: Array
    by_encoder: Array


def evidence(
    decoder: Network,
    encoder: Network,
    decoder_weights: Array,
    encoder_weights: Array,
    x: Array,
    noise: Array,
    precision: Array,
) -> Evidence:
    """Return the loss on a batch, and its gradients by both networks' weights.

    x: (components, batch). noise: ε, (latent size, batch). precision: 1/σ², (components,).
    The encoder's outputs are m, and then log s.
    """
    count = x.shape[1]
    encoded = encoder.forward(encoder_weights, x)
    mean, log_sd = np.split(encoded.output, 2)
    sd = np.exp(log_sd)
    decoded = decoder.forward(decoder_weights, mean + sd * noise)
    error = decoded.output - x

    # The misfit's derivative goes back through the decoder to z, where the divergence adds its own.
    by_output = precision[:, None] * error / count
    pullback = decoder.pull_back(decoded, by_output)
    by_latent = decoder.by_input(decoded, pullback)
    by_mean = by_latent + mean / count
    by_log_sd = by_latent * noise * sd + (sd * sd - 1) / count
    return Evidence(
        misfit=float(np.vdot(by_output, error)) / 2,
        divergence=float((mean * mean + sd * sd - 1 - 2 * log_sd).sum()) / (2 * count),
        by_decoder=decoder.gradient(decoded, pullback.deltas),
        by_encoder=encoder.backpropagate(encoded, np.concatenate([by_mean, by_log_sd])),
    )
