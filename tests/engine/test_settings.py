import pytest
from hypothesis import given
from hypothesis import strategies as st

from estlab.engine.core.errors import InputError
from estlab.engine.core.setting_text import parse_setting
from estlab.engine.core.settings import spell
from estlab.engine.labs.linear.settings import LinearSettings


def typed(key, text):
    return getattr(LinearSettings.of({key: parse_setting(LinearSettings.setting(key), text)}), key)


@pytest.mark.parametrize(
    ("key", "text", "expected"),
    [
        ("snr_db", "0.3", 0.3),
        ("snr_db", "0,3", 0.3),
        ("snr_db", "1e-4", 1e-4),
        ("snr_db", " −5 dB ", -5),
        ("snr_db", "10,460", 10.46),
        ("mismatch", ",125", 0.125),
        ("trials", "1e5", 100_000),
        ("trials", "10 000", 10_000),
        ("trials", "10,000", 10_000),
        ("trials", "10.000", 10_000),
        ("trials", "1,000,000", 10**6),
        ("n_x", "30.000", 30),
        ("seed", "9007199254740993", 2**53 + 1),
        ("snr_sweep", "0, 5, 10", (0, 5, 10)),
        ("snr_sweep", "[10,0,5,5]", (0, 5, 10)),
        ("snr_sweep", "0,5; 1,5", (0.5, 1.5)),
        ("snr_sweep", "0,5 1,5", (0.5, 1.5)),
        ("snr_sweep", "", ()),
        ("n_t_sweep", "50,100", (50, 100)),
        ("n_t_sweep", "50, 1,000", (50, 1000)),
        ("mismatch_sweep", "0:0.1:0.3, 1", (0, 0.1, 0.2, 0.3, 1)),
        ("estimators", "ridge, oracle", ("oracle", "ridge")),
        ("show_exact", "True", True),
    ],
)
def test_reads_what_people_type(key, text, expected):
    assert typed(key, text) == expected


@pytest.mark.parametrize(
    ("key", "text", "cause"),
    [
        ("signal_variance", "1,000", "could be 1000 or 1"),
        ("snr_sweep", "0,5", "ambiguous"),
        ("n_t_sweep", "1 000 2 000", "separators"),
        ("snr_sweep", "0:1e-9:40", "at most 60"),
        ("snr_sweep", "0:0:4", "not a range"),
        ("n_x", "2.5", "whole number from 1 to 400"),
        ("n_x", "", "whole number"),
        ("snr_db", "nan", "number from -40 to 80"),
        ("snr_db", "1e999", "number from -40 to 80"),
    ],
)
def test_refuses_typed_text_with_the_cause(key, text, cause):
    with pytest.raises(InputError, match=cause) as caught:
        typed(key, text)
    assert caught.value.key == key


@given(st.sampled_from(list(LinearSettings.declared())), st.text("0123456789.,;:e-+ []v(", max_size=12))
def test_any_text_is_read_or_refused_by_name(key, text):
    try:
        outcome = typed(key, text)
    except InputError as error:
        outcome = error
    assert key in str(outcome) if isinstance(outcome, InputError) else typed(key, spell(outcome)) == outcome


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"snr_bd": 3}, "snr_bd is not a setting of this lab. Did you mean snr_db?"),
        ({"nonlinearity": "Tanh"}, "Did you mean tanh?"),
        ({"n_x": True}, "n_x must be a whole number from 1 to 400, not true"),
        ({"n_t": 10**7}, "n_t must be a whole number from 2 to 1000000, not 10000000"),
        ({"snr_db": float("nan")}, "snr_db must be a number"),
        ({"snr_sweep": 5}, "snr_sweep must be a list"),
        ({"n_t_sweep": [10, 1]}, "n_t_sweep must be .* not 1"),
        ({"snr_sweep": [0] * 61}, "snr_sweep has 61 values"),
        ({"estimators": []}, "at least one"),
        ({"formula": "x"}, "formula uses the unknown name x"),
        ({"nonlinearity": "sign", "signal_mean": 100, "snr_db": 50}, "snr_db must be at most 39 dB"),
    ],
)
def test_refuses_values_by_name(values, message):
    with pytest.raises(InputError, match=message):
        LinearSettings.of(values)


def test_changes_are_validated():
    with pytest.raises(InputError, match="n_x"):
        LinearSettings().changed({"n_x": 0})
