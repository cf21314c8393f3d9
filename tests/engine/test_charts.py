import io
import xml.etree.ElementTree as ET
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.colors import to_rgb
from matplotlib.image import imread

from estlab.engine.core.charts import PALETTE, Axis, Line, Panel, Sheet, SheetRow, Style, sheet_panel, short
from estlab.engine.core.ticks import ticks
from estlab.engine.files.exports import panel_bytes
from estlab.engine.labs.linear.estimators import ESTIMATORS


def panel(title="Title", y=(1.0, 10.0, 100.0)):
    y = np.array(y)
    line = Line("Curve", (), Style("green"), np.array([1.0, 2, 3]), y, y - 5, y + 5)
    return Panel("key", title, Axis("x"), Axis("y", log=True), (line,))


@given(st.floats(-20, 20), st.floats(1e-3, 30), st.booleans(), st.integers(2, 10))
def test_ticks_are_few_distinct_and_in_range(low, width, log, most):
    found = ticks(Axis("", log=log), low, low + width, most)
    assert len({label for _, label in found}) == len(found) <= most
    assert all(low - 1e-9 <= a[0] < b[0] <= low + width + 1e-9 for a, b in pairwise(found))


@pytest.mark.parametrize(
    ("value", "text"), [(0.93049, "0.93"), (-12.34, "−12.3"), (1234.5, "1,234"), (0, "0")]
)
def test_short_numbers(value, text):
    assert short(value) == text


@given(st.floats(-20, 20), st.floats(1e-3, 30))
def test_the_narrowest_axis_still_gives_a_scale(low, width):
    assert len(ticks(Axis(""), low, low + width, 2)) == 2


def test_a_table_stresses_the_best_of_the_rows_in_sight():
    values = {"a": (1.0, 5.0, 1.0), "b": (2.0, np.nan, 2.0), "c": (3.0, 4.0, 3.0)}
    rows = tuple(SheetRow(key, "ink", row, (key,)) for key, row in values.items())
    sheet = Sheet("", ("cost", "gain", "spread"), rows, wins=("least", "most", ""))
    assert sheet.winners() == {(1, 1), (1, 2)}
    assert sheet.without({"a"}).winners() == {(1, 1), (2, 2)}
    assert sheet.without({"a", "b"}).winners() == set()
    assert panel_bytes(sheet_panel("key", "Empty", sheet.without(values)), "png").startswith(b"\x89PNG")


def test_limits_pass_over_what_a_log_axis_cannot_show():
    low, high = panel(y=(0.0, 10.0, np.nan)).limits()[1]
    assert low < 1 < high < 2


def test_estimators_differ_without_colour():
    styles = [estimator.style for estimator in ESTIMATORS.values()]
    assert len({style.colour for style in styles}) == len(styles)
    assert len({(style.dash, style.marker) for style in styles}) == len(styles)


def test_png_draws_the_curve_though_its_band_goes_below_zero():
    pixels = imread(io.BytesIO(panel_bytes(panel(), "png")))[..., :3]
    assert (np.abs(pixels - to_rgb(PALETTE["green"][0])).max(axis=-1) < 0.02).sum() > 2000


def test_text_stays_text_in_figures():
    title = r"<b>$\nosuchcommand$ & a_b"
    assert ET.fromstring(panel_bytes(panel(title), "svg")).tag.endswith("svg")
    assert panel_bytes(panel(title), "pdf").startswith(b"%PDF")
