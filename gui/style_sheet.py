"""The window's colours, and the Qt style sheet that gives them to its widgets.

A name after # in a rule is a widget's object name, such as "muted" in `text_label("muted")`.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Colours:
    """Each is written as #rrggbb.

    `window` lies behind everything, and `card` behind plots, panes and fields. `muted` is for text of less
    weight. `accent` marks what is chosen or can be clicked, and `tint` is pale enough to lie behind text.
    """

    window: str
    card: str
    text: str
    muted: str
    border: str
    grid: str
    accent: str
    tint: str
    error: str


LIGHT = Colours(
    window="#f1f3f6",
    card="#ffffff",
    text="#15181d",
    muted="#555e6b",
    border="#cfd5dd",
    grid="#e8ebef",
    accent="#0060a8",
    tint="#dcebf9",
    error="#b3261e",
)
DARK = Colours(
    window="#14171c",
    card="#1e2229",
    text="#f1f3f5",
    muted="#aab2bd",
    border="#3c434e",
    grid="#2d333c",
    accent="#6cb2ff",
    tint="#243a55",
    error="#ff9c94",
)

_RULES = """
QSplitter::handle {{ background: transparent; }}
QStatusBar {{ color: {c.muted}; }}
QStatusBar::item {{ border: none; }}
QToolTip {{ color: {c.text}; background: {c.card}; border: 1px solid {c.border}; padding: 5px; }}
QToolButton {{ border: 1px solid transparent; border-radius: 5px; padding: 3px; }}
QToolButton:hover {{ background: {c.grid}; border-color: {c.border}; }}
QToolButton:checked, QToolButton:pressed {{ background: {c.tint}; }}
QToolButton:focus {{ border-color: {c.accent}; }}
QToolButton::menu-indicator {{ image: none; }}
QToolButton#group {{ font-weight: bold; background: transparent; padding: 3px 0; }}
QToolButton#command {{ color: {c.accent}; border-color: {c.border}; padding: 0 3px; }}
QToolButton#tab {{ border-color: {c.border}; padding: 2px 7px; }}
QToolButton#tab:checked {{ color: {c.card}; background: {c.accent}; border-color: {c.accent}; }}
QToolButton#sweep {{ padding: 0; }}
QToolButton#sweep:checked {{ border-color: {c.accent}; }}
QToolButton#stride {{ border-color: {c.border}; padding: 2px 4px; }}
QLineEdit {{ background: {c.card}; border: 1px solid {c.border}; border-radius: 4px; padding: 1px 3px; }}
QLineEdit:focus {{ border-color: {c.accent}; }}
QLineEdit[refused="true"] {{ border-color: {c.error}; }}
QCheckBox::indicator:unchecked {{ background: {c.card}; border: 1px solid {c.muted}; border-radius: 2px;
    width: 12px; height: 12px; }}
QComboBox QAbstractItemView {{ background: {c.card}; border: 1px solid {c.muted}; }}
QSlider {{ min-height: 16px; }}
QSlider::groove {{ height: 4px; background: {c.border}; border-radius: 2px; }}
QSlider::sub-page {{ background: {c.accent}; border-radius: 2px; }}
QSlider::handle {{ width: 10px; margin: -5px 0; border-radius: 7px; background: {c.card};
    border: 2px solid {c.accent}; }}
QSlider::handle:hover, QSlider::handle:focus {{ background: {c.accent}; }}
QLabel#muted {{ color: {c.muted}; }}
QLabel#error {{ color: {c.error}; }}
QLabel#readout {{ background: {c.card}; border: 1px solid {c.muted}; border-radius: 5px; padding: 5px; }}
QFrame#failure {{ background: {c.card}; border: 2px solid {c.error}; border-radius: 6px; }}
QFrame#pane {{ background: {c.card}; border: 1px solid {c.border}; border-radius: 6px; }}
QWidget#ground, QLabel#status {{ background: {c.window}; }}
QLabel#status {{ color: {c.muted}; padding: 0 6px; }}
QFrame#deck[full="true"] {{ background: {c.card}; }}
QFrame#pane QScrollArea, QFrame#pane QScrollArea > QWidget {{ background: transparent; }}
QFrame#question, QFrame#notice {{ background: {c.window}; border: 1px solid {c.border}; border-radius: 6px; }}
QListWidget::item {{ padding: 4px; }}
QDialogButtonBox {{ dialogbuttonbox-buttons-have-icons: 0; }}
QTextBrowser#prose {{ background: transparent; border: none; }}
QRadioButton::indicator {{ width: 12px; height: 12px; margin-top: 2px; border-radius: 7px;
    background: {c.card}; border: 1px solid {c.muted}; }}
QRadioButton::indicator:checked {{ background: {c.accent}; border-color: {c.accent}; }}
QRadioButton:focus {{ background: {c.tint}; }}
QLineEdit:disabled {{ background: {c.window}; color: {c.muted}; }}
QLabel:disabled, QComboBox:disabled {{ color: {c.muted}; }}
QSlider::sub-page:disabled {{ background: {c.border}; }}
QSlider::handle:disabled {{ border-color: {c.border}; }}
QToolButton#command:disabled {{ color: {c.border}; }}
QToolButton#command:focus {{ border-color: {c.accent}; }}
QTextBrowser {{ background: {c.card}; border: 1px solid {c.border}; border-radius: 6px; }}
"""


def style_sheet(colours: Colours, control_points: float, content_points: float) -> str:
    """Give the whole sheet. Widgets named "large", and all inside them, have the type of the content."""
    control_type = f"* {{ font-size: {control_points:.1f}pt; }}"
    content_type = f"#large, #large * {{ font-size: {content_points:.1f}pt; }}"
    return f"{control_type} {content_type}{_RULES.format(c=colours)}"
