"""A lesson as a PDF, with a page for each slide."""
