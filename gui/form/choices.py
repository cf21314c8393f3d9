"""Fields whose value is chosen: a switch, or one, two or several of a setting's options."""

from typing import Any

from estlab.gui.controls import Choice, DropDown, keep_keys, named
from estlab.gui.form.field import Field, check_box, with_unicode_subscripts


class SwitchField(Field):
    def build(self) -> None:
        self.switch = check_box(self.setting.control.label)
        self.switch.clicked.connect(self._switch)
        self.column.addWidget(self.switch)

    def show_value(self, value: Any) -> None:
        self.switch.setChecked(value)

    def _switch(self, on: bool) -> None:
        self.propose(on)


class ChoiceField(Field):
    """One option, from a list that drops down."""

    def build(self) -> None:
        self.box = keep_keys(named(DropDown(), self.setting.control.label))
        for value, label in self.setting.control.options.items():
            self.box.addItem(label, value)
        self.box.activated.connect(self._choose)
        self.add_row(self.box)

    def show_value(self, value: Any) -> None:
        self.box.setCurrentIndex(self.box.findData(value))

    def _choose(self, index: int) -> None:
        self.propose(self.box.itemData(index))


class PairField(Field):
    """Two different options, in order. If it is empty by default, it can be switched off."""

    def build(self) -> None:
        control = self.setting.control
        first = Choice(f"{control.label}, first")
        second = Choice(f"{control.label}, second")
        self.boxes = [first, second]
        if not self.setting.default:
            first.addItem("Nothing", "")
        for box in self.boxes:
            for value, label in control.options.items():
                box.addItem(with_unicode_subscripts(label), value)
        first.activated.connect(self._choose_first)
        second.activated.connect(self._choose_second)
        self.add_row()
        for box in self.boxes:  # Each has a row to itself, since the names are long.
            self.column.addWidget(box)

    def value(self) -> Any:
        return self._session.settings_in_force.in_use(self.setting.key)

    def show_value(self, value: Any) -> None:
        for box, option in zip(self.boxes, value or ("", ""), strict=True):
            box.setCurrentIndex(box.findData(option))
        self.boxes[1].setVisible(bool(value))

    def _choose_first(self, index: int) -> None:
        """Choosing the option that the other box holds swaps the two."""
        chosen = self.boxes[0].itemData(index)
        first, second, *_ = self._shown or self.setting.control.options
        if chosen:
            self.propose([chosen, first if chosen == second else second])
        else:
            self.propose([])

    def _choose_second(self, index: int) -> None:
        chosen = self.boxes[1].itemData(index)
        first, second = self._shown
        self.propose([second if chosen == first else first, chosen])


class ChoicesField(Field):
    """Any of the options, with a check box for each."""

    def build(self) -> None:
        self.boxes = {value: check_box(label) for value, label in self.setting.control.options.items()}
        for box in self.boxes.values():
            box.clicked.connect(self._choose)
            self.column.addWidget(box)

    def show_value(self, value: Any) -> None:
        for option, box in self.boxes.items():
            box.setChecked(option in value)

    def _choose(self) -> None:
        self.propose([option for option, box in self.boxes.items() if box.isChecked()])
