"""Writes format-N.estlab. Run it once for each new format, and never again for a released one."""

import sys
from dataclasses import replace
from pathlib import Path

sys.path[:0] = [str(Path(__file__).parents[3]), str(Path(__file__).parents[2] / "helpers")]

from classroom import LEAST_SQUARES, work_of
from support import begin, finish

from estlab.engine.labs import LABS
from estlab.engine.labs.measured.settings import sample_table
from estlab.engine.workspace.work import LabWork, RunSnapshot
from estlab.engine.workspace.work_schema import FORMAT
from estlab.engine.workspace.work_writer import save_work

if __name__ == "__main__":
    work = work_of("Sample", "1")
    linear, gan = work.labs["linear"], work.labs["gan"]
    settings = gan.current.run.lab.settings.edited(40, {"r1": 1.0})
    branch = gan.current.run.branch(LABS["gan"].build(settings), 40).seek(50)
    runs = {
        "bayes": finish("bayes", iterations=20, width=4),
        "classical": finish("classical", trials=8, n_sweep=[]),
        "images": finish("images", latent_size=2, iterations=1, batch=8),
        "restore": finish("restore", count=1, search_steps=3, priors=["vae"], projections_sweep=[]),
        "measured": finish("measured", file=sample_table(), observations=["850 nm", "951 nm"], trials=3),
    }
    labs = {name: LabWork(RunSnapshot.whole(LABS[name], run)) for name, run in runs.items()}
    labs["linear"] = replace(
        linear, pinned=RunSnapshot.moment(LABS["linear"], begin(trials=400, n_x=3, n_y=2).seek(2))
    )
    labs["gan"] = replace(gan, branches=(RunSnapshot.whole(LABS["gan"], branch),))
    labs["classical"] = replace(
        labs["classical"],
        pinned=RunSnapshot.moment(LABS["classical"], finish("classical", mode="fit", iterations=10)),
    )
    echo = finish("classical", mode="fit", scenario="echo", n=20)
    labs["classical"] = replace(labs["classical"], branches=(RunSnapshot.whole(LABS["classical"], echo),))
    save_work(
        replace(work, labs=labs, code=LEAST_SQUARES, draft="# A draft"),
        Path(__file__).with_name(f"format-{FORMAT}.estlab"),
    )
