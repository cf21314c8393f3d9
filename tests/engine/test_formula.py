from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from estlab.engine.numerics.formula import compile_formula

V = np.array([-1.5, 0.25, 2.0])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("v - v^3/10", V - V**3 / 10),
        (" -v**2 ", -(V**2)),
        ("v − 0.5·v²", V - V**2 / 2),
        ("max(v, 0) + clip(v, -1, 1)", np.maximum(V, 0) + V.clip(-1, 1)),
        ("sin(pi*v)/v", np.sin(np.pi * V) / V),
        ("exp(v)", np.exp(V)),
        ("2^-1", [0.5] * 3),
    ],
)
def test_reads_formulas_as_people_write_them(text, expected):
    np.testing.assert_allclose(compile_formula(text)(V), expected, atol=1e-12)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "cannot be read"),
        ("2v", "cannot be read"),
        ("tanh(x)", "unknown name x"),
        ("tanh", "unknown name tanh"),
        ("0,5*v", "comma"),
        ("sin(v, v)", "2 values"),
        ("open(v)", "unknown function open"),
        ("v.real", "only numbers"),
        ("'a' * 9", "only numbers"),
        ("sqrt(v)", "no value"),
        ("1/v", "pole"),
        ("1/(v - 0.123)", "pole"),
        ("9^9^9^9", "passes"),
        ("v+" * 200 + "v", "longer"),
    ],
)
def test_refuses_with_the_cause(text, cause):
    with pytest.raises(ValueError, match=cause):
        compile_formula(text)


PIECES = [*"v019.e+-*/^(), ²π_j[]\0", "sin(", "max(", "1e999", "True", "pi", "9" * 60, "(" * 60, "-" * 60]


@given(st.lists(st.sampled_from(PIECES), max_size=9).map("".join))
def test_any_text_gives_finite_values_or_is_refused(text):
    with suppress(ValueError):
        assert np.isfinite(compile_formula(text)(np.array([-np.e, np.pi]))).tolist() == [True, True]
