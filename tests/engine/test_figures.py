"""What a figure shows when it is as small as a journal's column."""

import io
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.t2CharStringPen import T2CharStringPen
from fontTools.pens.ttGlyphPen import TTGlyphPen
from matplotlib import font_manager
from matplotlib.text import Text
from PIL import Image
from support import finish

from estlab.engine import cli
from estlab.engine.core.charts import (
    Arrows,
    Axis,
    Heat,
    LegendEntry,
    Panel,
    Picture,
    Sheet,
    SheetRow,
    Style,
    VerticalRule,
    View,
    Words,
    gallery,
    sheet_panel,
)
from estlab.engine.core.panel_state import PanelState
from estlab.engine.files.figures import figure_bytes, figure_of, font_advice, fonts
from estlab.engine.files.look import SIZES, Look

COLUMN = Look(SIZES["Journal column"], marker=False)
BLUE = LegendEntry("blue", "Blue", Style("blue", marker="circle"))
GREEN = LegendEntry("green", "Green", Style("green", marker="square"))
ENDS = np.array([0.0, 1.0])


def plot(*marks, **more):
    return replace(Panel("a", "Title", Axis("x"), Axis("y"), marks, frame=((0, 1), (0, 1))), **more)


def drawn(panel, look=COLUMN):
    figure = figure_of([panel], look)
    figure.draw_without_rendering()
    return figure


def box_of(figure, words):
    (text,) = (text for text in figure.findobj(Text) if text.get_text().strip() == words)
    return text.get_window_extent()


def legend_of(figure):
    return [text.get_text() for legend in figure.legends for text in legend.get_texts()]


def test_the_map_of_winners_lists_only_what_it_draws_and_its_marker_can_be_left_out():
    run = finish("linear", n_x=3, n_y=3, trials=20, map=["snr_db", "n_t"], snr_sweep=[], n_t_sweep=[])
    view = run.view()
    panel = view.alone(next(panel for panel in view.in_rows() if panel.key == "map"))
    for has_marker in (True, False):
        figure = drawn(panel, replace(COLUMN, marker=has_marker))
        assert ("Your setting" in legend_of(figure)) == has_marker
        assert any(line.get_marker() == "D" for line in figure.axes[0].lines) == has_marker
        assert not {"Generative", "Discriminative"} & set(legend_of(figure))


def test_the_legend_leaves_out_a_curve_that_is_not_in_sight():
    zeros = GREEN.line(ENDS, np.zeros(2))
    panel = plot(BLUE.line(ENDS, 1 + ENDS), zeros, legend=(BLUE, GREEN), y=Axis("y", log=True))
    assert legend_of(drawn(panel)) == ["Blue"]


def test_the_legend_shows_a_line_or_a_marker_only_if_the_plot_has_it():
    panel = plot(
        BLUE.line(ENDS, ENDS, marker=None, dash=(4, 2)),
        GREEN.points(ENDS, ENDS, size=1),
        legend=(BLUE, GREEN),
    )
    samples = drawn(panel).legends[0].legend_handles
    assert [(line.get_linestyle(), line.get_marker()) for line in samples] == [("--", "none"), ("None", "s")]


@pytest.mark.parametrize(("label", "shown"), [("Gap in dB", "Gap in dB"), ("", "Lead")])
def test_a_colour_bar_has_a_label_and_names_the_values_past_its_ends(label, shown):
    heat = Heat("Lead", (), np.array([[-0.5, 7.3], [0, np.nan]]), ((0, 1), (0, 1)))
    (bar,) = drawn(plot(heat, colour_range=(-2, 2), colour_label=label)).axes[0].child_axes
    assert bar.get_ylabel() == shown
    assert [text.get_text() for text in bar.texts] == ["7.3"]


@pytest.mark.parametrize("label", [Words("Blue wins", 0.42, 0.5), VerticalRule("Blue wins", 0.0)])
def test_no_line_strikes_through_a_label(label):
    figure = drawn(plot(BLUE.line(ENDS, ENDS), label))
    diagonal = figure.axes[0].transData.transform(np.linspace((0, 0), (1, 1), 2000))
    box = box_of(figure, "Blue wins")
    assert box.count_contains(diagonal) == 0
    assert figure.axes[0].bbox.count_contains(box.corners()) == 4


def test_words_that_stand_just_under_each_other_do_not_overlap():
    lines = Words("Blue", 0.5, 0.52), Words("wins", 0.5, 0.48), Words("Far", 0.5, 0.1)
    texts = drawn(plot(*lines)).axes[0].texts
    assert [text.get_text() for text in texts] == ["Blue\nwins", "Far"]


def test_the_font_suits_the_panels_unless_it_is_chosen():
    two_columns = Look(SIZES["Two columns"])
    assert [two_columns.for_panels(count).points for count in (1, 2, 4)] == [11, 9, 8]
    assert replace(two_columns, font_size=12).for_panels(4).points == 12


TALL = [Picture("p", np.zeros((8, 2, 1)), 0)]


@pytest.mark.parametrize("subtitle", ["100 pairs", "each of these explains the observation equally well"])
@pytest.mark.parametrize("panel", [plot(), plot(square=True), gallery("a", "", TALL)])
def test_words_neither_meet_nor_leave_the_figure(panel, subtitle):
    title = "The exact posterior"
    entries = tuple(replace(BLUE, key=str(n), label=f"WIDE MMSE {n}") for n in range(5))
    lines = () if panel.slots else tuple(entry.line(ENDS, ENDS) for entry in entries)
    note = "A note that is long enough to need a second line at this width, and perhaps a third one."
    figure = drawn(
        replace(panel, title=title, subtitle=subtitle, note=note, marks=panel.marks + lines, legend=entries)
    )
    starts = (title, subtitle[:9], note[:9], "WIDE")
    boxes = [text.get_window_extent() for text in figure.findobj(Text) if text.get_text().startswith(starts)]
    assert len(boxes) == 3 + len(lines)
    assert all(figure.bbox.count_contains(box.corners()) == 4 for box in boxes)
    if len(subtitle) < 10:  # Else it stands in the title's last line, which is empty.
        assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))


@pytest.fixture
def installed_fonts(monkeypatch):
    """The paths of the computer's fonts, of which there are none at first."""
    paths = []
    monkeypatch.setattr(font_manager, "findSystemFonts", lambda: paths)
    monkeypatch.setattr(font_manager.fontManager, "ttflist", list(font_manager.fontManager.ttflist))
    fonts._fallback_for.cache_clear()
    yield paths
    fonts._fallback_for.cache_clear()


def font_of_black_squares(path, letters):
    pen = TTGlyphPen(None)
    pen.moveTo((0, 0))
    for corner in ((0, 800), (1000, 800), (1000, 0)):
        pen.lineTo(corner)
    pen.closePath()
    builder = FontBuilder(1000)
    builder.setupGlyphOrder([".notdef", "square"])
    builder.setupCharacterMap(dict.fromkeys(map(ord, letters), "square"))
    builder.setupGlyf({".notdef": TTGlyphPen(None).glyph(), "square": pen.glyph()})
    builder.setupHorizontalMetrics({".notdef": (1000, 0), "square": (1000, 0)})
    builder.setupHorizontalHeader(ascent=800, descent=-200)
    builder.setupNameTable({"familyName": "Black Squares", "styleName": "Regular"})
    builder.setupOS2()
    builder.setupPost()
    builder.save(path)
    return str(path)


@pytest.mark.parametrize("title", ["温度", "温度, n_t"])
def test_a_font_that_was_just_installed_draws_the_letters_that_it_has(
    installed_fonts, tmp_path, title, caplog
):
    (tmp_path / "damaged.ttf").write_text("no font")
    installed_fonts += [str(tmp_path / "damaged.ttf"), font_of_black_squares(tmp_path / "a.ttf", "温度")]
    panel = plot(title=title, bare=True)
    assert font_advice([panel]) == ""
    picture = Image.open(io.BytesIO(figure_bytes([panel], "png", Look((4, 2), font_size=36, dpi=72))))
    assert (np.asarray(picture.convert("L")) == 0).sum(axis=1).max() >= 70  # The two squares touch.
    assert figure_bytes([panel], "pdf").startswith(b"%PDF")
    assert not caplog.records


def test_letters_that_no_font_has_are_named(installed_fonts, tmp_path, capsys):
    with pytest.warns(UserWarning, match="No installed font has 度 温, so the figure shows boxes"):
        figure_of([plot(x=Axis("温度 in °C"))])
    rows = "".join(f"{n % 7}.5,{n * n % 11}\n" for n in range(30))
    (tmp_path / "a.csv").write_text(f"温度,強度\n{rows}", "utf-8")
    settings = ["--set", f"file={tmp_path / 'a.csv'}", "--set", "trials=2"]
    assert cli.main(["run", "measured", *settings, "--figures", "svg", "--out", str(tmp_path)], None) == 0
    assert "No installed font has" in capsys.readouterr().err


def test_points_and_arrows_lie_where_a_curve_would_on_log_axes():
    one, ten = np.ones(1), np.full(1, 10.0)
    marks = BLUE.points(one, ten, size=1), Arrows("", (), BLUE.style, one, ten, 99 * one, 0 * one)
    panel = plot(*marks, x=Axis("x", log=True), y=Axis("y", log=True), frame=((-1, 3), (-1, 3)))
    point, arrow = drawn(panel).axes[0].collections
    assert point.get_offsets().tolist() == [[0, 1]]
    assert np.r_[arrow.X, arrow.Y, arrow.U, arrow.V].tolist() == [0, 1, 2, 0]


def font_that_is_not_truetype(path, letters):
    pen = T2CharStringPen(1000, None)
    pen.moveTo((0, 0))
    for corner in ((0, 800), (1000, 800), (1000, 0)):
        pen.lineTo(corner)
    pen.closePath()
    builder = FontBuilder(1000, isTTF=False)
    builder.setupGlyphOrder([".notdef", "square"])
    builder.setupCharacterMap(dict.fromkeys(map(ord, letters), "square"))
    shapes = {".notdef": T2CharStringPen(1000, None).getCharString(), "square": pen.getCharString()}
    builder.setupCFF("OutlineSans", {}, shapes, {})
    builder.setupHorizontalMetrics({".notdef": (1000, 0), "square": (1000, 0)})
    builder.setupHorizontalHeader(ascent=800, descent=-200)
    builder.setupNameTable({"familyName": "Outline Sans", "styleName": "Regular"})
    builder.setupOS2()
    builder.setupPost()
    builder.save(path)
    return str(path)


def test_a_pdf_embeds_only_truetype_whatever_font_a_name_needs(installed_fonts, tmp_path):
    installed_fonts.append(font_that_is_not_truetype(tmp_path / "a.otf", "温度"))
    sheet = sheet_panel("b", "Table", Sheet("温度", ("x",), (SheetRow("a", "ink", (1.0,)),)))
    panels = [plot(x=Axis("温度")), sheet]
    pdf = figure_bytes(panels, "pdf")
    assert b"/FontFile2" in pdf
    assert b"/Type3" not in pdf
    assert b"OutlineSans" not in pdf
    assert ">温度</text>" in figure_bytes(panels, "svg").decode()


def test_a_colour_bar_with_a_knee_reaches_its_ends_and_shows_small_values():
    heat = Heat("Lead", (), np.array([[0.3, 30.0]]), ((0, 1), (0, 1)))
    axes = drawn(plot(heat, colour_range=(-30, 30), colour_knee=0.3)).axes[0]
    (bar,) = axes.child_axes
    labels = [label.get_text() for label in bar.get_yticklabels()]
    assert [labels[0], labels[len(labels) // 2], labels[-1]] == ["−30", "0", "30"]
    assert not bar.texts
    (image,) = axes.images
    small, large = 2 * image.norm(image.get_array()).ravel() - 1
    assert large == pytest.approx(1)
    assert small > 0.15  # On an even scale it would be 0.01.


def test_omitted_pictures_leave_no_gap():
    tags = ["truth", "a", "b"] * 2
    pictures = [Picture(f"{tag} {slot}", np.zeros((2, 2, 1)), slot, (tag,)) for slot, tag in enumerate(tags)]
    state = PanelState(hidden=frozenset("ab"), omitted=frozenset("a"))
    for columns, columns_left in ((0, 0), (3, 2)):
        (panel,) = state.arrange(View(((gallery("g", "", pictures, columns=columns),),), ())).in_rows()
        slots = {picture.name: picture.slot for picture in panel.pictures}
        assert slots == {"truth 0": 0, "b 2": 1, "truth 3": 2, "b 5": 3}
        assert (panel.slots, panel.columns) == (4, columns_left)


def test_a_long_y_label_stays_under_the_title():
    label = "Error in y, along its 2nd hardest direction"
    title = "A title wider than its plot"
    figure = drawn(plot(y=Axis(label), square=True, title=title))
    assert not figure.axes[0].yaxis.label.get_window_extent().overlaps(box_of(figure, title))
    assert figure.axes[0].get_ylabel().split() == label.split()


def test_only_a_narrow_figure_leaves_out_a_long_note_of_the_view():
    def words(remark, look):
        view = View(((plot(note="Own note."),),), (), note=remark, credit="Credit.")
        figure = figure_of(view.excerpt(["a"]), look)
        return " ".join(text.get_text() for text in figure.findobj(Text)).split()

    long_remark = "Remark. " * 30
    assert {"Own", "Credit."} <= set(words(long_remark, COLUMN))
    assert "Remark." not in words(long_remark, COLUMN)
    assert "Remark." in words("Remark.", COLUMN)
    assert "Remark." in words(long_remark, Look(SIZES["Two columns"]))
