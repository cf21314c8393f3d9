"""Presets, lessons and icons."""
