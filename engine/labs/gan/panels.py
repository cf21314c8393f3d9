"""All that the GAN lab shows at one moment. Only the panels that are wanted are built."""

from collections.abc import Container
from dataclasses import replace

from estlab.engine.core.charts import EVERY_PANEL, Panel, View
from estlab.engine.core.wording import joined
from estlab.engine.lab_common.points.mode_panels import all_modes_panel, one_mode_panel
from estlab.engine.labs.gan.curves import curve_panels
from estlab.engine.labs.gan.detail_panels import detail_panels
from estlab.engine.labs.gan.legend import AVERAGED, GENERATED, legend
from estlab.engine.labs.gan.loss_panels import loss_panels
from estlab.engine.labs.gan.moment import Moment
from estlab.engine.labs.gan.pipeline import pipeline_panel
from estlab.engine.labs.gan.stage import stage_panel
from estlab.engine.labs.gan.story import convergence, recent_scores, story_panel
from estlab.engine.labs.gan.tabs import CURVE_PANELS, DETAIL_PANELS
from estlab.engine.labs.gan.units import unit_panels
from estlab.engine.labs.gan.worksheet import worksheet


def view_of(moment: Moment, wanted: Container[str]) -> View:
    """Return the wanted panels. The first with a sentence gives the lab's main answer."""

    def wants(*keys: str) -> bool:
        return any(key in wanted for key in keys)

    rows: list[list[Panel]] = []
    tells_story = wants("story") and moment.settings.show_diagram
    if wants("stage"):
        rows.append([stage_panel(moment)])
    if tells_story:
        rows.append([story_panel(moment)])
    if wants("pipeline", "batch", "weights"):
        rows.append(worksheet(moment) if moment.by_hand else [pipeline_panel(moment)])
    if wants(*DETAIL_PANELS):
        rows.append(detail_panels(moment))
    if wants(*CURVE_PANELS):
        # A story on the same screen gives the verdict itself. Scripts ask for every panel, and get it here.
        panels = curve_panels(moment)
        is_told = tells_story and wanted is not EVERY_PANEL
        rows.append(panels if is_told else _with_verdict(panels, moment))
    if wants("all_modes", "one_mode"):
        rows.append(_mode_panels(moment))
    if wants("reward", "omega"):
        rows.append(loss_panels(moment))
    if wants("g_units", "d_units"):
        rows.append(unit_panels(moment))
    return View(tuple(tuple(row) for row in rows if row), legend(moment), note=moment.settings.remark())


def _with_verdict(panels: list[Panel], moment: Moment) -> list[Panel]:
    """Return the curves with the verdict on G as their sentence. That of D's scores also gives those."""
    verdict = convergence(moment)
    with_scores = joined([verdict, recent_scores(moment)])
    return [replace(panel, answer=with_scores if panel.key == "scores" else verdict) for panel in panels]


def _mode_panels(moment: Moment) -> list[Panel]:
    """Return the modes of the averaged G, from the very samples that its spread is measured on."""
    modes = moment.quality.modes
    if modes is None:
        return []
    samples = moment.trainer.result(moment.state.average)
    entry = AVERAGED if moment.settings.average else GENERATED
    chosen = (moment.settings.mode - 1) % moment.data.law.components
    return [
        all_modes_panel(moment.data, moment.region, samples, entry, chosen),
        one_mode_panel(moment.data, samples, entry, chosen, modes.covered),
    ]
