"""Folders of pictures, made from the shipped faces."""

from PIL import Image

from engine.labs.picture_sets import picture_set


def face(number, side=32):
    return Image.fromarray(picture_set("faces").training[number]).resize(
        (side, side), Image.Resampling.NEAREST
    )


def folder_of_faces(folder, numbers=range(40), mode="RGB"):
    folder.mkdir(parents=True, exist_ok=True)
    for number in numbers:
        face(number).convert(mode).save(folder / f"{number}.png")
    return folder
