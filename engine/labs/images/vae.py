"""The loss of a variational autoencoder, and its gradients. Samples are columns."""

from typing import NamedTuple

import numpy as np

from estlab.engine.core import Array
from estlab.engine.numerics.network import Network


class Evidence(NamedTuple):
    """Means over the batch. The loss is misfit + divergence: minus the evidence bound, up to a constant."""

    misfit: float  # ‖x − G(z)‖² / 2σ², for z drawn from the encoder's Gaussian
    divergence: float  # of that Gaussian from N(0, I)
    by_decoder: Array
    by_encoder: Array


def evidence(
    decoder: Network, encoder: Network, g: Array, e: Array, x: Array, noise: Array, precision: Array
) -> Evidence:
    """The encoder gives the means, then the logarithms of the sds. precision: 1/σ² for each row of x."""
    count, encoded = x.shape[1], encoder.forward(e, x)
    mean, log_sd = np.split(encoded.output, 2)
    sd = np.exp(log_sd)
    decoded = decoder.forward(g, mean + sd * noise)
    error = decoded.output - x
    pull = precision[:, None] * error / count
    back = decoder.pull_back(decoded, pull)
    by_latent = decoder.by_input(decoded, back)
    seed = np.concatenate([by_latent + mean / count, by_latent * noise * sd + (sd * sd - 1) / count])
    return Evidence(
        float(np.vdot(pull, error)) / 2,
        float((mean * mean + sd * sd - 1 - 2 * log_sd).sum()) / (2 * count),
        decoder.gradient(decoded, back.deltas),
        encoder.backpropagate(encoded, seed),
    )
