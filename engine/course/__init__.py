"""Marking handed-in work, and the student's report."""
