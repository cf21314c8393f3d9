"""Folders of pictures, made from the shipped faces."""

from PIL import Image
from scipy.spatial.distance import cdist

from estlab.engine.lab_common.picture_sets import picture_set


def face(number, side=32):
    return Image.fromarray(picture_set("faces").training[number]).resize(
        (side, side), Image.Resampling.NEAREST
    )


def folder_of_faces(folder, numbers=range(40), mode="RGB"):
    folder.mkdir(parents=True, exist_ok=True)
    for number in numbers:
        face(number).convert(mode).save(folder / f"{number}.png")
    return folder


def least_difference(some, others):
    """The least root mean square difference between two pictures at half size, in grey or in colour."""

    def grey(halves):
        return halves @ [0.299, 0.587, 0.114] if halves.shape[-1] == 3 else halves

    a, b = (sum(p[:, i::2, j::2] / 255 for i in (0, 1) for j in (0, 1)) / 4 for p in (some, others))
    pairs = [(grey(a), grey(b)), (a, b)] if a.shape[-1] == b.shape[-1] == 3 else [(grey(a), grey(b))]
    return min(cdist(x.reshape(len(x), -1), y.reshape(len(y), -1)).min() / x[0].size ** 0.5 for x, y in pairs)
