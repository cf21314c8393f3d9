"""The lab's streams of random numbers. Each use has its own, so that a change to one leaves the others."""

from enum import IntEnum


class Stream(IntEnum):
    HELD_OUT_NOISE = 0
    SEARCH_STARTS = 1
    PROJECTIONS = 2
    PAIR_NOISE = 3
    NETWORK = 4  # It gives the first weights, and the batches.
    POSTERIOR_DRAWS = 5
    DIFFUSION_NOISE = 6
    LOST_PIXELS = 9
