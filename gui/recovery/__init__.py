"""Copies of unsaved work, and getting them back after a crash."""
