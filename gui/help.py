"""The Help menu's short pages."""

from html import escape

from PySide6.QtWidgets import QTextBrowser, QWidget

from estlab.engine import VERSION
from estlab.engine.files.resources import resource_text
from estlab.gui.dialogs import CLOSE, Dialog
from estlab.gui.layouts import column_of

_MOUSE = """<h3>Mouse</h3><table cellspacing=3>
<tr><td>Read values</td><td><b>Hover</b></td></tr>
<tr><td>Change a setting</td><td><b>Drag its marker above a plot</b></td></tr>
<tr><td>Zoom, pan</td><td><b>Wheel, drag</b></td></tr>
<tr><td>Fill the window with a panel&nbsp;</td><td><b>Double-click it</b></td></tr>
<tr><td>Hide or show a curve</td><td><b>Click its legend entry</b></td></tr>
<tr><td>See a curve's formula</td><td><b>Click ƒ in its legend entry</b></td></tr></table>"""

_ABOUT = f"""<h2>Estimation Lab {VERSION}</h2>
<p>Watch estimators learn, beside the exact answer. It works offline.</p>
<p>Equation numbers refer to N. Shlezinger and T. Routtenberg, “Discriminative and Generative Learning for
Linear Estimation of Random Signals”, IEEE Signal Processing Magazine 40(6), 2023.</p>
<p>Built with Qt for Python, pyqtgraph, NumPy, SciPy, Matplotlib, Pillow and ziamath. An installed copy has
their licences in its folder _internal/licences.</p>"""


def show_keys(parent: QWidget, keys_html: str) -> None:
    _show_page(parent, "Mouse and keys", _MOUSE + keys_html, height=620)


def show_about(parent: QWidget) -> None:
    data_credits = escape(resource_text("data", "CREDITS.txt"))
    html = f"{_ABOUT}<pre style='white-space: pre-wrap'>{data_credits}</pre>"
    _show_page(parent, "About", html, height=480)


def _show_page(parent: QWidget, title: str, html: str, height: int) -> None:
    dialog = Dialog(parent, title)
    text = QTextBrowser(openLinks=False)
    text.document().setDocumentMargin(12)
    text.setHtml(html)
    column_of(text, dialog.button_box(CLOSE), on=dialog)
    dialog.resize(560, height)
    dialog.open()
