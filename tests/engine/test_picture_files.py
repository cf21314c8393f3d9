import io
import pickle
import shutil
import struct
import zipfile
import zlib
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from picture_files import face, folder_of_faces, least_difference
from PIL import Image, ImageOps, PngImagePlugin, TiffImagePlugin
from support import begin, finish

from estlab.engine.core.errors import InputError
from estlab.engine.files import pictures
from estlab.engine.files.archives import npz_bytes
from estlab.engine.files.data_files import kinds_of
from estlab.engine.files.experiments import parse_experiment, read_experiment, save_experiment
from estlab.engine.files.pictures import read_folder, read_generator, read_picture
from estlab.engine.lab_common.picture_sets import picture_set, unseen_pictures
from estlab.engine.numerics.repeats import fingerprints

UPRIGHT = np.asarray(face(3, 256))
GREY = np.asarray(face(3, 256).convert("L"))


def in_grey(values, path):
    Image.fromarray(values).save(path)
    return GREY[..., None]


def turned(path, kind="JPEG", mode="RGB"):
    exif = Image.Exif()
    exif[0x0112] = 6
    options = {"quality": 95} if kind == "JPEG" else {"lossless": True}
    face(3, 256).convert(mode).transpose(Image.Transpose.ROTATE_90).save(path, kind, exif=exif, **options)


def with_clear_ground(path):
    ground = (UPRIGHT[0, 0] == UPRIGHT).all(axis=-1)
    Image.fromarray(np.dstack([UPRIGHT * ~ground[..., None], 255 * ~ground]).astype(np.uint8)).save(path)
    return np.where(ground[..., None], 255, UPRIGHT)


def in_bits(values, bits):
    return (values / 255 * (2**bits - 1)).round().astype("u2")


def as_netpbm(values, white, path):
    kind = "P6" if values.ndim == 3 else "P5"
    path.write_bytes(f"{kind} 256 256 {white}\n".encode() + values.astype(">u2").tobytes())
    return None if values.ndim == 3 else GREY[..., None]


def as_deep_png(values, path):
    """Pillow cannot write colour in 16 bits."""
    header = struct.pack(">IIBBBBB", 256, 256, 16, {3: 2, 4: 6}[values.shape[2]], 0, 0, 0)
    rows = b"".join(b"\0" + row.astype(">u2").tobytes() for row in values)
    with path.open("wb") as file:
        file.write(b"\x89PNG\r\n\x1a\n")
        for kind, content in ((b"IHDR", header), (b"IDAT", zlib.compress(rows)), (b"IEND", b"")):
            PngImagePlugin.putchunk(file, kind, content)


def as_tiff(values, path, order=None):
    order = order or values.dtype.str[0]
    data = values.tobytes()
    is_colour = values.ndim == 3
    tags = {
        256: 256,
        257: 256,
        258: 8 * values.itemsize,
        262: 2 if is_colour else 1,
        273: 8,
        277: 3 if is_colour else 1,
        279: len(data),
        339: " uif".index(values.dtype.kind),
    }
    head = (b"II" if order == "<" else b"MM") + struct.pack(f"{order}HI", 42, 8 + len(data))
    entries = b"".join(struct.pack(f"{order}HHII", tag, 4, 1, value) for tag, value in tags.items())
    path.write_bytes(head + data + struct.pack(f"{order}H", len(tags)) + entries + bytes(4))


def with_long_history(path):
    notes = PngImagePlugin.PngInfo()
    notes.add_itxt("XML:com.adobe.xmp", "edit " * 10**6, zip=True)
    face(3, 256).save(path, pnginfo=notes)


SAVED = {
    "plain.PNG": lambda path: face(3, 256).save(path, "PNG"),
    "camera.JPG": turned,
    "progressive.jpeg": lambda path: face(3, 256).save(path, progressive=True, quality=95),
    "print.jpg": lambda path: face(3, 256).convert("CMYK").save(path, quality=95),
    "really-a-png.jpg": lambda path: face(3, 256).save(path, "PNG"),
    "palette.png": lambda path: face(3, 256).quantize().save(path),
    "grey.png": lambda path: Image.fromarray(GREY).save(path) or GREY[..., None],
    "grey-alpha.png": lambda path: Image.fromarray(GREY).convert("LA").save(path) or GREY[..., None],
    "deep.png": lambda path: Image.fromarray(GREY.astype(np.uint16) * 257).save(path) or GREY[..., None],
    "alpha.png": with_clear_ground,
    "plain.TIF": lambda path: face(3, 256).save(path, compression="tiff_lzw"),
    "print.tiff": lambda path: face(3, 256).convert("CMYK").save(path),
    "alpha.tif": with_clear_ground,
    "camera.tif": partial(turned, kind="TIFF"),
    "turned-grey.tif": lambda path: turned(path, "TIFF", "L") or GREY[..., None],
    "pages.tif": lambda path: face(3, 256).save(path, save_all=True, append_images=[face(4)]),
    "deep.tif": partial(in_grey, GREY.astype("<u2") * 257),
    "deep-big-endian.tif": partial(in_grey, (GREY.astype(int) * 257).astype(">u2")),
    "whole.tif": partial(in_grey, GREY.astype("i4") * 257),
    "real.tif": partial(in_grey, GREY.astype("f4") / 255),
    "real-to-255.tif": partial(in_grey, GREY.astype("f4")),
    "8-of-16.png": partial(in_grey, GREY.astype("u2")),
    "10-of-16.png": partial(in_grey, in_bits(GREY, 10)),
    "12-of-16.tif": partial(in_grey, in_bits(GREY, 12)),
    "14-of-16.pgm": partial(in_grey, in_bits(GREY, 14)),
    "declared-12.pgm": partial(as_netpbm, in_bits(GREY, 12), 4095),
    "colour-12-of-16.ppm": partial(as_netpbm, in_bits(UPRIGHT, 12), 65535),
    "colour-10-of-16.png": partial(as_deep_png, in_bits(UPRIGHT, 10)),
    "colour-16.png": partial(as_deep_png, in_bits(UPRIGHT, 16)),
    "alpha-12-of-16.png": partial(as_deep_png, np.dstack([in_bits(UPRIGHT, 12), np.full(GREY.shape, 65535)])),
    "colour-12-of-16.tif": partial(as_tiff, in_bits(UPRIGHT, 12).astype("<u2")),
    "colour-12-of-16-big-endian.tif": partial(as_tiff, in_bits(UPRIGHT, 12).astype(">u2")),
    "history.png": with_long_history,
    "plain.bmp": lambda path: face(3, 256).save(path),
    "grey.bmp": partial(in_grey, GREY),
    "grey.pgm": partial(in_grey, GREY),
    "plain.ppm": lambda path: face(3, 256).save(path),
    "plain.gif": lambda path: face(3, 256).save(path),
    "lossless.webp": lambda path: face(3, 256).save(path, lossless=True),
    "camera.webp": partial(turned, kind="WEBP"),
    "moving.webp": lambda path: face(3, 256).save(
        path, save_all=True, append_images=[face(4, 256)], lossless=True
    ),
}


@pytest.mark.parametrize("name", SAVED)
def test_pictures_as_people_save_them(tmp_path, name):
    expected = SAVED[name](tmp_path / name)
    found = read_picture(tmp_path / name).arrays["pixels"].astype(int)
    assert np.abs(found - (UPRIGHT if expected is None else expected)).mean() < 2


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize(("kind", "white"), [("f4", 1), ("f8", 1), ("i2", 255), ("u4", 2**32 - 1)])
def test_a_tiff_in_either_byte_order(tmp_path, order, kind, white):
    """ImageJ writes the big-endian ones, which Pillow cannot."""
    as_tiff((GREY / 255 * white + 0.5 * (white > 1)).astype(order + kind), tmp_path / "a.tif", order)
    assert (read_picture(tmp_path / "a.tif").arrays["pixels"] == GREY[..., None]).all()


def test_measured_values_span_black_to_white_and_the_user_is_told(tmp_path):
    volts = Image.fromarray(np.array([[-3e-3, -1e-3, 7e-3, np.nan, np.inf]], "f4"))
    volts.save(tmp_path / "a.tif", save_all=True, append_images=[volts])
    read = read_picture(tmp_path / "a.tif")
    assert read.arrays["pixels"][0, :, 0].tolist() == [0, 51, 255, 0, 255]
    assert "this is the first. Its values are read from -0.003 to 0.007." in read.about


def test_the_depth_is_told_and_a_folder_has_one_for_all(tmp_path):
    for number in range(20):
        grey = np.asarray(face(number).convert("L"))
        Image.fromarray(in_bits(grey, 12) // (8 if number == 0 else 1)).save(tmp_path / f"{number}.png")
    assert read_picture(tmp_path / "1.png").about == "Its values are read from 0 to 4095."
    arrays = read_folder(tmp_path).arrays
    brightest = np.concatenate([arrays["training"], arrays["held_out"]]).max(axis=(1, 2, 3))
    assert brightest.min() == pytest.approx(np.max(face(0).convert("L")) / 8, abs=1)


def test_a_format_that_another_program_would_open_is_refused(tmp_path, monkeypatch):
    face(3).save(tmp_path / "a.png", "EPS")
    monkeypatch.setattr("PIL.EpsImagePlugin.Ghostscript", lambda *_: pytest.fail("Ghostscript was called"))
    with pytest.raises(InputError, match="is not a PNG, JPEG"):
        read_picture(tmp_path / "a.png")


def test_pillows_options_stay_as_they_are_while_a_file_is_read(tmp_path, monkeypatch):
    def options():
        return Image.MAX_IMAGE_PIXELS, PngImagePlugin.MAX_TEXT_CHUNK, TiffImagePlugin.READ_LIBTIFF

    seen, reduce = [], Image.Image.reduce
    monkeypatch.setattr(Image.Image, "reduce", lambda *given: seen.append(options()) or reduce(*given))
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)  # Pillow's limit does not stop a JPEG.
    face(3).save(tmp_path / "a.jpg")
    read_picture(tmp_path / "a.jpg")
    assert seen == [options()]


@pytest.mark.parametrize("name", ["a.HEIC", "renamed.jpg"])
def test_heic_is_refused_by_name_with_what_to_do(tmp_path, name):
    (tmp_path / name).write_bytes(b"\0\0\0\x18ftypheic\0\0\0\0mif1heic")
    assert kinds_of(tmp_path / name) == kinds_of(tmp_path / "a.tiff") == ["picture"]
    with pytest.raises(InputError, match=r"is a HEIC picture.* export it as JPEG"):
        read_picture(tmp_path / name)
    (tmp_path / "b.heif").touch()
    with pytest.raises(InputError, match=r"HEIC picture.* export them as JPEG"):
        read_folder(tmp_path)


def test_a_folder_skips_and_counts_and_takes_any_size(tmp_path):
    folder = folder_of_faces(tmp_path / "some" / "deeper", range(30)).parent
    shutil.copy(folder / "deeper/1.png", folder / "copy.png")
    (folder / "notes.txt").write_text("hello")
    (folder / "cut.png").write_bytes((folder / "copy.png").read_bytes()[:200])
    folder_of_faces(folder / ".thumbnails", [50])
    wide = Image.new("RGB", (2560, 1280), "red")
    wide.paste(face(40, 1280), (640, 0))
    wide.save(folder / "wide.PNG", "PNG")
    Image.new("RGB", (1, 3), "blue").save(folder / "tiny.png")
    read = read_folder(folder)
    assert read.about == (
        "29 pictures to train on, and 3 held out. Skipped: 1 other file, 1 unreadable picture, 1 duplicate."
    )
    everything = np.concatenate([read.arrays["training"], read.arrays["held_out"]])
    assert any((picture == np.asarray(face(40))).all() for picture in everything)


def test_names_and_order_do_not_change_the_split(tmp_path):
    first = read_folder(folder_of_faces(tmp_path / "a"))
    for file in (tmp_path / "a").iterdir():
        file.rename(file.with_stem(f"x{100 - int(file.stem)}"))
    assert read_folder(tmp_path / "a") == first
    (tmp_path / "a/x100.png").unlink()
    assert read_folder(tmp_path / "a") != first


def test_too_few_too_many_and_too_large(tmp_path, monkeypatch):
    with pytest.raises(InputError, match=r"has 5 PNG, JPEG, .* pictures, and at least 20"):
        read_folder(folder_of_faces(tmp_path, range(5)))
    Image.new("1", (9000, 9000)).save(tmp_path / "poster.png")
    with pytest.raises(InputError, match=r"poster.png has 9,000 x 9,000 pixels; the limit is 64"):
        read_folder(tmp_path)
    monkeypatch.setattr(pictures, "MOST_PICTURES", 4)
    with pytest.raises(InputError, match="more than the limit of 4 pictures"):
        read_folder(tmp_path)


def test_grey_data_cannot_be_colorized(tmp_path):
    grey = read_folder(folder_of_faces(tmp_path, mode="L"))
    for values in ({"dataset": grey}, {"dataset": "clothes"}, {"picture": read_picture(tmp_path / "0.png")}):
        with pytest.raises(InputError, match=r"colorize needs .* grey"):
            begin("restore", task="colorize", **values)


@pytest.fixture(scope="module")
def generator():
    run = finish("images", iterations=2, latent_size=5)
    return run.lab.archives(run.state)["generator"]


class Trap:
    def __reduce__(self):
        return pytest.fail, ("a pickle was loaded",)


def test_damaged_generators_are_refused_by_name(tmp_path, generator):
    path, trapped, huge, header = tmp_path / "g.npz", io.BytesIO(), io.BytesIO(), io.BytesIO()
    np.savez(trapped, **generator | {"weights": np.array([Trap()])})
    np.lib.format.write_array_header_1_0(header, {"descr": "<f8", "fortran_order": False, "shape": (10**12,)})
    with zipfile.ZipFile(huge, "w") as archive:
        archive.writestr("weights.npy", header.getvalue())
    for data, cause in [
        (npz_bytes(generator)[:-300], "damaged"),
        (pickle.dumps(Trap()), "damaged"),
        (trapped.getvalue(), "Python objects"),
        (huge.getvalue(), "shorter than it claims"),
        (npz_bytes({"a": np.zeros(10**7)}), "limit of 10 MB"),
        (npz_bytes({"truth": np.zeros(3)}), "not a generator"),
        (npz_bytes(generator | {"format": np.array(3)}), "newer"),
        (npz_bytes(generator | {"weights": generator["weights"][1:]}), "do not make a generator"),
        (npz_bytes(generator | {"mean": generator["mean"] * np.nan}), "do not make a generator"),
        (npz_bytes(generator | {"trained_on": np.full((1, 128), np.inf, np.float16)}), "do not make a"),
    ]:
        path.write_bytes(data)
        with pytest.raises(InputError, match=f"g.npz .*{cause}"):
            read_generator(path)


def test_any_changed_byte_is_refused_or_harmless(tmp_path, generator):
    whole, path = npz_bytes(generator, compressed=False), tmp_path / "g.npz"

    @given(st.integers(-500, 500), st.integers(0, 255))
    def check(place, value):
        data = bytearray(whole)
        data[place] = value
        path.write_bytes(data)
        try:
            arrays = read_generator(path).arrays
        except InputError:
            return
        assert (arrays["weights"] == generator["weights"]).all()

    check()


def test_a_picture_that_a_generator_saw_is_never_scored(tmp_path):
    first = read_folder(folder_of_faces(tmp_path / "set", range(100)))
    run, known = finish("images", dataset=first, iterations=2), fingerprints(first.arrays["training"])
    (tmp_path / "g.npz").write_bytes(npz_bytes(run.lab.archives(run.state)["generator"]))
    folder_of_faces(tmp_path / "other", range(100, 160))
    for number, picture in enumerate(first.arrays["training"]):
        Image.fromarray(picture).save(tmp_path / f"other/old {number}.png")
    grown = read_folder(tmp_path / "other")
    assert np.isin(fingerprints(grown.arrays["held_out"]), known).any()
    values = {"gan_file": read_generator(tmp_path / "g.npz"), "search_steps": 1, "projections_sweep": []}
    run = finish("restore", dataset=grown, **values)
    truth = (run.lab.archives(run.state)["images"]["truth"] * 255).round().astype(np.uint8)
    assert len(truth) >= 5
    assert not np.isin(fingerprints(truth), known).any()
    with pytest.raises(InputError, match=r"holds a GAN\. Give it as gan_file"):
        begin("restore", vae_file=values["gan_file"])


def saved_generator(folder, dataset):
    run = finish("images", dataset=dataset, iterations=1)
    (folder / "g.npz").write_bytes(npz_bytes(run.lab.archives(run.state)["generator"]))
    return read_generator(folder / "g.npz")


@pytest.mark.parametrize(("mode", "task"), [("RGB", "denoise"), ("L", "denoise"), ("RGB", "separate")])
def test_shipped_faces_that_a_users_generator_saw_are_not_scored(tmp_path, mode, task):
    faces = picture_set("faces")
    for number, picture in enumerate([*faces.held_out[:20], *faces.training[:20]]):
        Image.fromarray(picture).convert(mode).save(tmp_path / f"{number}.png")
    own = read_folder(tmp_path)
    assert least_difference(faces.held_out[:10], own.arrays["training"]) < 0.007
    values = {"priors": ["gan"], "search_steps": 1, "count": 10, "denoise_sd_sweep": [], "noise_sd_sweep": []}
    run = finish("restore", task=task, gan_file=saved_generator(tmp_path, own), **values)
    truth = run.lab.archives(run.state)["images"]["truth"]
    assert len(truth) == 10
    assert least_difference(255 * truth, own.arrays["training"]) >= 0.007


def test_a_generator_of_the_shipped_faces_is_scored_on_all_the_held_out_ones(tmp_path):
    assert len(unseen_pictures("faces", (saved_generator(tmp_path, "faces"),))) == 200


def test_a_grey_copy_of_what_a_generator_saw_is_not_scored(tmp_path):
    colour = read_folder(folder_of_faces(tmp_path / "colour", range(60)))
    grey = read_folder(folder_of_faces(tmp_path / "grey", range(120), mode="L"))
    assert least_difference(grey.arrays["held_out"], colour.arrays["training"]) < 0.007
    unseen = unseen_pictures(grey, (saved_generator(tmp_path, colour),))
    assert least_difference(unseen, colour.arrays["training"]) >= 0.007


def test_grey_copies_and_small_jpegs_are_duplicates(tmp_path):
    for number in range(30):
        face(number, 64).save(tmp_path / f"{number}.png")
        face(number, 64).save(tmp_path / f"{number}.jpg", quality=50)
        face(number, 64).convert("L").save(tmp_path / f"{number} grey.png")
    read = read_folder(tmp_path)
    assert read.about == "27 pictures to train on, and 3 held out. Skipped: 60 duplicates."
    assert least_difference(read.arrays["held_out"], read.arrays["training"]) >= 0.007


def test_a_picture_that_was_saved_again_is_the_same_picture(tmp_path):
    for number in range(30):
        for name in (f"png/{number}.png", f"jpeg/{number}.jpg"):
            (tmp_path / name).parent.mkdir(exist_ok=True)
            face(number, 256).save(tmp_path / name, quality=85)
    assert "30 duplicates" in read_folder(tmp_path).about
    (tmp_path / "jpeg").rename(tmp_path / "copies")
    for number, picture in enumerate((trained := read_folder(tmp_path / "png")).arrays["training"]):
        (tmp_path / "jpeg").mkdir(exist_ok=True)
        Image.fromarray(picture).resize((256, 256), 0).save(tmp_path / f"jpeg/{number}.jpg", quality=85)
    with pytest.raises(InputError, match="trained on every held-out picture"):
        begin("restore", dataset=read_folder(tmp_path / "jpeg"), gan_file=saved_generator(tmp_path, trained))


@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_exif_orientation_as_pillow_turns_it(tmp_path, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    face(3).crop((0, 0, 20, 32)).save(tmp_path / "a.png", exif=exif)
    with Image.open(tmp_path / "a.png") as saved:
        assert (read_picture(tmp_path / "a.png").arrays["pixels"] == ImageOps.exif_transpose(saved)).all()


def test_paths_are_relative_to_the_experiment_and_move_with_it(tmp_path):
    folder_of_faces(tmp_path / "course" / "faces")  # named like a shipped set
    (tmp_path / "course/a.toml").write_text('lab = "images"\ndataset = "./faces"')
    save_experiment(read_experiment(tmp_path / "course/a.toml"), tmp_path / "course/b.toml")
    (tmp_path / "course").rename(tmp_path / "moved")
    assert len(read_experiment(tmp_path / "moved/b.toml").settings.dataset.arrays["training"]) == 36
    with pytest.raises(InputError, match=r"dataset: there is no folder .*face\. Did you mean faces\?"):
        parse_experiment('lab = "images"\ndataset = "face"', "text", folder=tmp_path)
