"""The data lab's legend entries, apart from those of the estimators."""

from estlab.engine.core.charts import DASHED, DOTTED, LegendEntry, Style

GUIDE = Style("ink", weight=0.4)  # Lines with no entry look like this, such as the level 0.

GUESS_THE_MEAN = LegendEntry(
    "guess_the_mean",
    "Guess the mean",
    Style("grey", weight=0.8),
    "It ignores x, and always gives the mean of y. In a series, that is the mean of the earlier rows.",
)
LAST_VALUE = LegendEntry(
    "last_value",
    "Repeat the last value",
    Style("grey", DASHED, weight=0.8),
    "It ignores x, and repeats the last y before the held-out rows. Nothing beats it on a random walk.",
)
ALL_ROWS = LegendEntry(
    "all_rows",
    "Least squares, all rows",
    Style("ink", DOTTED, weight=0.8),
    "Its exact error when each row or group is left out in turn, or when the past predicts the last rows.",
)
TRAINING_ROWS = LegendEntry(
    "training_rows",
    "Training rows",
    Style("ink", marker="circle", joined=False),
    "The estimators learn from these rows.",
)
HELD_OUT_ROWS = LegendEntry(
    "held_out_rows",
    "Held-out rows",
    Style("amber", marker="diamond", joined=False),
    "The estimators are scored on these rows, which they have not seen.",
)
DECISIVE_ROWS = LegendEntry(
    "decisive_rows",
    "Decides the fit alone",
    Style("vermilion", marker="circle", hollow=True, joined=False),
    "Without this row, least squares would find quite another rule. Check that it is a measurement.",
)
TRUE_SERIES = LegendEntry("true_series", "True value", Style("ink", weight=0.6), "The target, row by row.")

ENTRIES = (TRUE_SERIES, GUESS_THE_MEAN, LAST_VALUE, ALL_ROWS, TRAINING_ROWS, HELD_OUT_ROWS, DECISIVE_ROWS)
OTHER_CURVES = tuple(entry.key for entry in ENTRIES)
