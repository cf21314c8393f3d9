"""Lessons: their text, their steps and questions, and playing them with no window."""
