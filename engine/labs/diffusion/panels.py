"""The diffusion lab's named views, and all that it shows at one moment."""

from collections.abc import Container

from estlab.engine.core.charts import Panel, Tab, View
from estlab.engine.labs.diffusion.contest_panels import NO_GAN, contest_panels
from estlab.engine.labs.diffusion.copying import NO_TRAINING_SET, copy_panels
from estlab.engine.labs.diffusion.denoise_panels import error_panel, posterior_panel, training_panel
from estlab.engine.labs.diffusion.legend import legend
from estlab.engine.labs.diffusion.moment import Moment
from estlab.engine.labs.diffusion.stage import stage_panel
from estlab.engine.labs.diffusion.story import story_panel
from estlab.engine.labs.diffusion.strip import strip_panel

_DENOISE = Tab("denoise", "Denoise", (("posterior", "training", "error"),))
_GENERATE = Tab("generate", "Generate", (("stage", "story", "strip"),), opens=True)
_COPY = Tab(
    "copy", "Copy or create", (("copies", "creations", NO_TRAINING_SET), ("fit",)), heights=(0.75, 0.25)
)
_CONTEST = Tab(
    "gan",
    "Against the GAN",
    (("diffusion_samples", "gan_samples", "shapes", NO_GAN), ("scores", "cost")),
    heights=(0.62, 0.38),
)
TABS = (_DENOISE, _GENERATE, _COPY, _CONTEST)

_SINGLE_PANELS = (
    {"stage": stage_panel, "story": story_panel, "strip": strip_panel},
    {"posterior": posterior_panel, "training": training_panel, "error": error_panel},
)


def view_of(moment: Moment, wanted: Container[str]) -> View:
    """Return the wanted panels. The first with a sentence gives the lab's main answer."""
    rows: list[list[Panel]] = []
    for builders in _SINGLE_PANELS:
        rows.append([build(moment) for key, build in builders.items() if key in wanted])
    for tab, build_all in ((_COPY, copy_panels), (_CONTEST, contest_panels)):
        if any(key in wanted for row in tab.rows for key in row):
            rows.append(build_all(moment))
    settings = moment.settings
    return View(
        tuple(tuple(row) for row in rows if row), legend(settings.finite_data), note=settings.remark()
    )
