"""One lab's share of the window: its form and its canvas, both following its session."""

import traceback
from collections.abc import Mapping
from functools import partial

from PySide6.QtGui import QAction, QGuiApplication, QKeySequence
from PySide6.QtWidgets import QFrame, QHBoxLayout, QPushButton, QVBoxLayout, QWidget

from engine.lab import Command
from engine.labs import Experiment
from gui.controls import keep_keys, text_label
from gui.form.form import Form
from gui.plot.canvas import Canvas
from gui.session import Session
from gui.theme import Theme, plain


class Page(QWidget):
    def __init__(self, experiment: Experiment, theme: Theme, open_groups: Mapping[str, bool]) -> None:
        super().__init__()
        self.session = Session(experiment, self)
        self.form = Form(self.session, theme, open_groups)
        self.commands = {command.panel: self._action(command) for command in experiment.entry.commands}
        self.canvas = Canvas(theme, self.commands)
        self.canvas.rule_dragged.connect(self.form.drag)
        self.canvas.inset_added.connect(self.form.add_inset)

        self.failure, self.failure_text = QFrame(), text_label("error")
        self.failure.setObjectName("failure")
        self.failure.hide()
        copy = keep_keys(QPushButton("Copy details"))
        copy.clicked.connect(self._copy_failure)
        banner = QHBoxLayout(self.failure)
        banner.addWidget(self.failure_text, 1)
        banner.addWidget(copy)

        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.failure)
        layout.addWidget(self.canvas, 1)
        self.session.updated.connect(self._refresh)

    def _action(self, command: Command) -> QAction:
        action = QAction(command.label, self, shortcut=QKeySequence(command.shortcut))
        action.setToolTip(f"{command.label} ({command.shortcut})")
        action.triggered.connect(partial(self._obey, command))
        return action

    def _obey(self, command: Command) -> None:
        self.session.change(command.changes(self.session.settings))

    def _refresh(self) -> None:
        session = self.session
        if session.frame is not None:
            self.canvas.show_view(session.frame.view, session.dimmed)
        self.failure.setVisible(session.error is not None)
        if session.error is not None:
            cause = f"{type(session.error).__name__}: {session.error}"
            self.failure_text.setText(plain(f"The run failed. {cause[:300]}"))

    def _copy_failure(self) -> None:
        details = "".join(traceback.format_exception(self.session.error))
        QGuiApplication.clipboard().setText(f"{details}\n{self.session.settings!r}")
