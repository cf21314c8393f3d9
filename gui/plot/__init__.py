"""Draws the engine's charts on screen."""
