"""Makes the two sets of pictures that ship with the app, from installed packages."""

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
from estlab.engine.lab_common.picture_sets import HELD_OUT
from estlab.engine.numerics.picture_space import SIDE
from estlab.engine.numerics.twins import repeats

FASHION = Path("/usr/share/datasets/fashion-mnist")  # where Debian's dataset-fashion-mnist puts it

_TUNING = 100  # The default settings were tuned on so many faces after the held-out ones. They do not ship.
_FIGURE_SIDE = 128  # A cartoon is drawn with this many pixels a side.
_HEAD = (18, 8, 110, 100)  # These are the head's left, top, right and bottom in that drawing.
_GROUND = "#dfe3e8"

_GARMENT_SIDE = 28
_IDX_HEADER = 16  # In Fashion-MNIST's files, this many bytes come before the pixels.


def faces(training: int) -> Array:
    """Give (training + HELD_OUT, SIDE, SIDE, 3) of bytes, with the held-out faces last.

    A held-out face that has an earlier twin gives its place to a spare one.
    """
    kept = training + HELD_OUT
    first_spare = kept + _TUNING
    drawn = np.array(list(islice(_different_faces(), first_spare + HELD_OUT)))
    is_twin = repeats(drawn)
    places = training + np.flatnonzero(is_twin[training:kept])
    spares = first_spare + np.flatnonzero(~is_twin[first_spare:])
    drawn[places] = drawn[spares[: len(places)]]
    return drawn[:kept]


def _different_faces() -> Iterator[Array]:
    """Give DiceBear's cartoon for the seeds 0, 1, 2 and so on, without exact copies."""
    from dicebear import Avatar, Style
    from resvg_py import svg_to_bytes

    style = Style(json.loads(files("dicebear_styles").joinpath("toon-head.json").read_text("utf-8")))
    seen = set()
    for number in count():
        svg = Avatar(style, {"seed": str(number), "size": _FIGURE_SIDE}).to_string()
        png = svg_to_bytes(svg_string=svg, background=_GROUND, skip_system_fonts=True)
        figure = Image.open(io.BytesIO(png)).convert("RGB")
        face = figure.resize((SIDE, SIDE), Image.Resampling.BOX, _HEAD)
        if face.tobytes() not in seen:
            seen.add(face.tobytes())
            yield np.asarray(face)


def clothes(training: int) -> Array:
    """Give (training + HELD_OUT, SIDE, SIDE, 1) of bytes. The held-out ones are last, from the test set."""
    garments = np.concatenate([_garments("train")[:training], _garments("t10k")[:HELD_OUT]])
    margin = (SIDE - _GARMENT_SIDE) // 2
    return np.pad(garments, ((0, 0), (margin, margin), (margin, margin), (0, 0)))


def _garments(part: str) -> Array:
    """Give one of Fashion-MNIST's two files as (count, 28, 28, 1) of bytes."""
    data = gzip.decompress((FASHION / f"{part}-images-idx3-ubyte.gz").read_bytes())
    return np.frombuffer(data, np.uint8, offset=_IDX_HEADER).reshape(-1, _GARMENT_SIDE, _GARMENT_SIDE, 1)
