"""The files that the random user has at hand, and how it picks among them."""

import re

import numpy as np
from classroom import LESSON, work_of, zip_of
from picture_files import face, folder_of_faces
from PySide6.QtWidgets import QFileDialog, QLineEdit

from estlab.engine.files.sounds import wav_bytes
from estlab.engine.workspace.work_writer import work_bytes

# By the title of the dialog that asks for each.
CLASS = {
    "Hand-ins": "class.zip",
    "Answer key": "lesson.md",
    "Class list": "class.csv",
    "Late hand-in": "late.zip",
}


def lay_out(folder, seed):
    rng = np.random.default_rng(seed)
    folder_of_faces(folder / "faces", range(25))
    face(30, side=72).convert("RGB").crop((0, 0, 72, 50)).save(folder / "photo.jpg")
    np.savetxt(folder / "table.csv", rng.normal(size=(40, 3)), delimiter=";", header="a;b;c", comments="")
    # Given the work itself, `zip_of` would keep its runs, and they would count as the app's memory.
    ada = work_bytes(work_of("Ada", "1", why="<b>$x$"))
    cy = work_bytes(work_of("Cy", "3"))
    report = b"%PDF-1.4"
    files = {
        "voice.wav": wav_bytes(rng.uniform(-0.5, 0.5, 12_000)),
        "lesson.md": LESSON.encode(),
        "broken.estlab": b"PK",
        "class.zip": zip_of({"Ada/a.estlab": ada, "Ada/a.pdf": report, "Bo/b.estlab": b"PK"}),
        "late.zip": zip_of({"c.estlab": cy}),
        "class.csv": b"Name,ID\nAda,1\nBo,2\n=Cy,3\n",
    }
    for name, content in files.items():
        (folder / name).write_bytes(content)
    (folder / "saved").mkdir()


def files_in(folder):
    """Give them all but the frames of animations, which would crowd out the rest."""
    found = (*folder.glob("[!.]*.*"), *folder.glob("saved/[!.]*.*"), folder / "faces/0.png")
    return sorted(path for path in found if not re.search(r"-\d+$", path.stem))


def answer_file_dialog(dialog, folder, rng):
    """Most often it picks a file of the kind that is asked for."""
    kind = rng.choice(dialog.nameFilters() or [""])
    suffixes = re.findall(r"\*(\.\w+)", kind)
    if dialog.acceptMode() == QFileDialog.AcceptMode.AcceptSave:
        path = folder / "saved" / f"work{rng.choice([*suffixes * 8, '', '.doc'])}"
        dialog.setOption(QFileDialog.Option.DontConfirmOverwrite)
    elif dialog.fileMode() == QFileDialog.FileMode.Directory:
        path = folder / rng.choice(["faces", "faces", "saved"])
    elif dialog.windowTitle() in CLASS and rng.random() < 0.8:
        path = folder / CLASS[dialog.windowTitle()]
    else:
        files = files_in(folder)
        path = rng.choice([path for path in files if path.suffix in suffixes] or files)
    dialog.findChild(QLineEdit, "fileNameEdit").setText(str(path))
    dialog.accept() if rng.random() < 0.85 else dialog.reject()
    return path
