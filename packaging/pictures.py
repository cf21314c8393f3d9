"""Renders the two sets of pictures that ship with the app, from the registries' packages."""

import gzip
import io
import json
from collections.abc import Iterator
from importlib.resources import files
from itertools import count, islice
from pathlib import Path

import numpy as np
from PIL import Image

from estlab.engine.core import Array
from estlab.engine.numerics.twins import repeats

FASHION = Path("/usr/share/datasets/fashion-mnist")  # where Debian's dataset-fashion-mnist puts it
SIDE, HELD_OUT = 32, 200

_TUNING = 100  # faces after the held-out ones, on which the default settings were tuned
_HEAD = (18, 8, 110, 100)  # of a figure that is 128 pixels wide
_GROUND = "#dfe3e8"


def faces(training: int) -> Array:
    """(training + HELD_OUT, 32, 32, 3). A held-out face with an earlier twin gives its place to a spare."""
    kept = training + HELD_OUT
    drawn = np.array(list(islice(_different_faces(), kept + _TUNING + HELD_OUT)))
    is_twin = repeats(drawn)
    places = training + np.flatnonzero(is_twin[training:kept])
    spares = kept + _TUNING + np.flatnonzero(~is_twin[kept + _TUNING :])
    drawn[places] = drawn[spares[: len(places)]]
    return drawn[:kept]


def _different_faces() -> Iterator[Array]:
    from dicebear import Avatar, Style
    from resvg_py import svg_to_bytes

    style = Style(json.loads(files("dicebear_styles").joinpath("toon-head.json").read_text("utf-8")))
    seen = set()
    for number in count():
        svg = Avatar(style, {"seed": str(number), "size": 128}).to_string()
        png = svg_to_bytes(svg_string=svg, background=_GROUND, skip_system_fonts=True)
        face = Image.open(io.BytesIO(png)).convert("RGB").resize((SIDE, SIDE), Image.Resampling.BOX, _HEAD)
        if face.tobytes() not in seen:
            seen.add(face.tobytes())
            yield np.asarray(face)


def clothes(training: int) -> Array:
    """(training + HELD_OUT, 32, 32, 1). The held-out ones come from the test set."""
    parts = [
        np.frombuffer(gzip.decompress((FASHION / f"{name}-images-idx3-ubyte.gz").read_bytes())[16:], np.uint8)
        for name in ("train", "t10k")
    ]
    garments = np.concatenate([parts[0][: training * 784], parts[1][: HELD_OUT * 784]]).reshape(-1, 28, 28, 1)
    return np.pad(garments, ((0, 0), (2, 2), (2, 2), (0, 0)))
