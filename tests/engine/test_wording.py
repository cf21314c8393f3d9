from estlab.engine.core.charts import short
from estlab.engine.core.wording import counted, fixed, in_words


def test_a_number_that_rounds_to_zero_has_no_sign():
    assert [fixed(-0.04, 1), fixed(-0.06, 1), short(-0.0)] == ["0.0", "−0.1", "0"]


def test_counts_and_lists():
    assert [counted(n, "row") for n in (0, 1, 2000)] == ["0 rows", "1 row", "2,000 rows"]
    assert [in_words(items) for items in ("a", "ab", "abc")] == ["a", "a and b", "a, b and c"]
