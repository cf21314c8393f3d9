"""How each method is named and drawn, and the pictures that both kinds of run show."""

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.caches import large_cache
from estlab.engine.core.charts import DASHED, DOTTED, LegendEntry, Panel, Picture, Style, gallery
from estlab.engine.core.data_file import DataFile
from estlab.engine.labs.restore.given_pictures import Box

_LIMIT = (
    "The nearest that the {} comes when it is shown the clean picture: about the most that a search can give."
)
METHODS = {
    key: LegendEntry(key, label, style, about)
    for key, label, style, about in (
        ("naive", "Naive", Style("grey", marker="cross"), "Undoes F with no model of pictures."),
        (
            "lmmse",
            "LMMSE",
            Style("ink", marker="plus"),
            "The best linear rule. Its prior is one Gaussian, fitted to the training pictures.",
        ),
        (
            "gan",
            "GAN",
            Style("vermilion", marker="triangle"),
            "G(ẑ), where ẑ has the lowest cost that was found.",
        ),
        ("vae", "VAE", Style("blue", marker="circle"), "The same search, with G trained as a VAE."),
        (
            "mixture",
            "Mixture",
            Style("green", marker="diamond"),
            "The posterior mean, when the prior is a mixture of Gaussians.",
        ),
        ("network", "Network", Style("purple", marker="square"), "It is trained on (degraded, clean) pairs."),
        (
            "mixture_map",
            "Likeliest",
            Style("amber"),
            "The MAP choice of a Gaussian, and then that Gaussian's peak.",
        ),
        (
            "mixture_draw",
            "A draw",
            Style("sky"),
            "A picture that is drawn at random from the mixture's posterior.",
        ),
        ("gan_limit", "GAN's limit", Style("vermilion", DASHED, weight=0.6), _LIMIT.format("GAN")),
        ("vae_limit", "VAE's limit", Style("blue", DOTTED, weight=0.6), _LIMIT.format("VAE")),
    )
}

_GLOW = np.array([(0, 0, 0), (0.35, 0.07, 0.45), (0.85, 0.25, 0.3), (1, 0.7, 0.15), (1, 1, 1)])
_PREVIEW = 256  # pixels a side, about


def estimate_picture(
    method: str, pixels: Array, slot: int, decibels: float | None, more: str = ""
) -> Picture:
    entry, caption = METHODS[method], "" if decibels is None else f"{decibels:.1f} dB"
    colour = None if method == "lmmse" else entry.style.colour
    return Picture(entry.label + more, pixels, slot, (method,), entry.label, caption, colour)


def sizes_of(errors: Array) -> Array:
    """Give each pixel's root mean square over its channels."""
    return np.sqrt(np.mean(errors**2, axis=-1))


def glowing(sizes: Array, top: float) -> Array:
    """Show sizes as a picture, from black at 0 to white at `top`."""
    shades = [np.interp(np.arange(256), np.linspace(0, 255, len(_GLOW)), channel) for channel in _GLOW.T]
    return np.array(shades, np.float32).T[(255 * (sizes / top).clip(0, 1)).astype(np.uint8)]


@large_cache(2)
def crop_panel(file: DataFile, box: Box) -> Panel:
    pixels = file.arrays["pixels"]
    kept, stride = np.zeros((*pixels.shape[:2], 1), bool), max(1, max(pixels.shape) // _PREVIEW)
    kept[box.slices] = True
    small = pixels[::stride, ::stride] / np.float32(255)
    shown = np.where(kept[::stride, ::stride], small, 0.35 * small + 0.2)
    return gallery("picture", "Drag to crop", [Picture(file.name, shown, 0, handle="crop")])
