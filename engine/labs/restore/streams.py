"""The lab's streams of random numbers. Each use has its own, so that a change to one leaves the others."""

from enum import IntEnum


class Stream(IntEnum):
    NOISE = 0  # on each held-out picture
    STARTS = 1  # the search's candidates
    DIRECTIONS = 2  # of the projections
    PAIRS = 3  # the noise on the network's training pictures
    NETWORK = 4  # its first weights, and its batches
    DRAWS = 5  # from the posterior
    DIFFUSION = 6  # the noise of its runs
    LOST = 9  # a photograph's lost pixels
