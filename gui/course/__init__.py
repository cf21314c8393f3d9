"""Lessons, the editors, saved work, reports and marking, as the window offers them."""
