"""The GAN of the ring in PyTorch and in JAX, as their users would write it. Neither is a dependency."""

import os
import time
from itertools import pairwise

from estlab.engine.lab_common.points.mixtures import CENTRES


def pytorch_seconds(s):
    """The same networks, data, losses, R1, Adam, decay, average and logged curves."""
    import torch
    from torch import nn
    from torch.nn.functional import softplus

    def network(bend, *sizes):
        layers = [layer for pair in pairwise(sizes) for layer in (nn.Linear(*pair), bend)]
        return nn.Sequential(*layers[:-1])

    def norm(net):
        return torch.cat([weights.grad.ravel() for weights in net.parameters()]).norm()

    torch.set_num_threads(1)
    g = network(nn.ReLU(), 2, *[s.g_width] * s.g_depth, 2)
    d = network(nn.LeakyReLU(0.2), 2, *[s.d_width] * s.d_depth, 1)
    g_adam, d_adam = (torch.optim.Adam(net.parameters(), betas=(s.beta1, s.beta2)) for net in (g, d))
    centres = torch.tensor(CENTRES["ring8"].T, dtype=torch.float32)
    averages = [weights.detach().clone() for weights in g.parameters()]
    began, log = time.perf_counter(), []
    for iteration in range(1, s.iterations + 1):
        decay = min(1, s.decay_after / iteration) ** 2
        d_adam.param_groups[0]["lr"], g_adam.param_groups[0]["lr"] = decay * s.d_rate, decay * s.g_rate
        real = centres[torch.randint(8, (s.batch,))] + s.mode_sd * torch.randn(s.batch, 2)
        with torch.no_grad():
            fake = g(torch.randn(s.batch, 2))
        scores, on_fake = d(real.requires_grad_(bool(s.r1))), d(fake)
        loss = softplus(-scores).mean() + softplus(on_fake).mean()
        if s.r1:
            (slopes,) = torch.autograd.grad(scores.sum(), real, create_graph=True)
            loss = loss + s.r1 / 2 * slopes.square().sum() / s.batch
        d_adam.zero_grad()
        loss.backward(inputs=list(d.parameters()))
        d_adam.step()
        g_adam.zero_grad()
        g_loss = softplus(-d(g(torch.randn(s.batch, 2)))).mean()
        g_loss.backward(inputs=list(g.parameters()))
        g_adam.step()
        means = (part.detach().sigmoid().mean() for part in (scores, on_fake))
        log.append([number.item() for number in (loss, g_loss, *means, norm(d), norm(g))])
        for average, weights in zip(averages if s.average else [], g.parameters(), strict=False):
            average.lerp_(weights.detach(), 1 - s.average)
    return time.perf_counter() - began


def jax_seconds(s):
    """The same again as one compiled scan. Gives the seconds to compile it, and those to run it."""
    os.environ.setdefault("XLA_FLAGS", "--xla_cpu_multi_thread_eigen=false")
    import jax
    import jax.numpy as jnp
    from jax import nn, random, tree

    centres = jnp.array(CENTRES["ring8"].T, jnp.float32)

    def first_weights(key, *sizes):
        pairs = zip(random.split(key, len(sizes) - 1), pairwise(sizes), strict=True)
        return [(random.normal(k, shape) * (2 / shape[0]) ** 0.5, jnp.zeros(shape[1])) for k, shape in pairs]

    def network(bend, layers, x):
        for matrix, bias in layers[:-1]:
            x = bend(x @ matrix + bias)
        return x @ layers[-1][0] + layers[-1][1]

    def score(d, x):
        return network(lambda h: nn.leaky_relu(h, 0.2), d, x)

    def d_loss(d, real, fake):
        on_real, pull_back = jax.vjp(lambda x: score(d, x), real)
        on_fake = score(d, fake)
        loss = nn.softplus(-on_real).mean() + nn.softplus(on_fake).mean()
        if s.r1:
            loss += s.r1 / 2 * jnp.square(pull_back(jnp.ones_like(on_real))[0]).sum() / s.batch
        return loss, (nn.sigmoid(on_real).mean(), nn.sigmoid(on_fake).mean())

    def g_loss(g, d, z):
        return nn.softplus(-score(d, network(nn.relu, g, z))).mean()

    def adam(learner, gradient, rate, count):
        weights, mean, power = learner
        mean = tree.map(lambda m, g: s.beta1 * m + (1 - s.beta1) * g, mean, gradient)
        power = tree.map(lambda v, g: s.beta2 * v + (1 - s.beta2) * g * g, power, gradient)
        rate *= (
            jnp.minimum(1, s.decay_after / count) ** 2 * (1 - s.beta2**count) ** 0.5 / (1 - s.beta1**count)
        )
        return tree.map(lambda w, m, v: w - rate * m / (v**0.5 + 1e-8), weights, mean, power), mean, power

    def norm(gradient):
        return sum(jnp.square(part).sum() for part in tree.leaves(gradient)) ** 0.5

    def step(state, count):
        g, d, average = state
        mode_key, noise_key = random.split(random.fold_in(random.key(2), count))
        noise, d_latent, g_latent = random.normal(noise_key, (3, s.batch, 2))
        real = random.choice(mode_key, centres, (s.batch,)) + s.mode_sd * noise
        (loss, means), by_d = jax.value_and_grad(d_loss, has_aux=True)(
            d[0], real, network(nn.relu, g[0], d_latent)
        )
        d = adam(d, by_d, s.d_rate, count)
        cost, by_g = jax.value_and_grad(g_loss)(g[0], d[0], g_latent)
        g = adam(g, by_g, s.g_rate, count)
        if s.average:
            average = tree.map(lambda old, new: new + s.average * (old - new), average, g[0])
        return (g, d, average), jnp.array([loss, cost, *means, norm(by_d), norm(by_g)])

    g = first_weights(random.key(0), 2, *[s.g_width] * s.g_depth, 2)
    d = first_weights(random.key(1), 2, *[s.d_width] * s.d_depth, 1)
    start = *((net, *[tree.map(jnp.zeros_like, net)] * 2) for net in (g, d)), g
    began = time.perf_counter()
    train = jax.jit(lambda state: jax.lax.scan(step, state, jnp.arange(1, s.iterations + 1)))
    train = train.lower(start).compile()
    compiled = time.perf_counter()
    _, log = jax.block_until_ready(train(start))
    ended = time.perf_counter()
    assert jnp.isfinite(log).all()
    return compiled - began, ended - compiled
