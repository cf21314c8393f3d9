import pytest
from monkey import Monkey

from estlab.engine.core.own_code import RUNNER


@pytest.mark.parametrize(("seed", "lab"), [(1, "gan"), (2, "measured")])
def test_a_random_user_breaks_nothing(open_window, tmp_path, seed, lab):
    """`bench stress` does the same for 20,000 actions."""
    (folder := tmp_path / "files").mkdir()
    app = open_window(lab=lab)
    Monkey(app.window, folder, seed).play(250)
    assert app.window.isVisible()
    app.window.close_without_asking()
    RUNNER.forget()
