import pytest
from monkey import Monkey
from sweeps import sweep

from estlab.engine.core.own_code import RUNNER


@pytest.mark.parametrize(("seed", "lab"), [(1, "gan"), (2, "measured")])
@pytest.mark.parametrize("actions", sweep([80, 250], quick=1))
def test_a_random_user_breaks_nothing(open_window, tmp_path, seed, lab, actions):
    """`bench stress` does the same for 20,000 actions."""
    (folder := tmp_path / "files").mkdir()
    app = open_window(lab=lab)
    Monkey(app.window, folder, seed).play(actions)
    assert app.window.isVisible()
    app.window.close_without_asking()
    RUNNER.forget()
