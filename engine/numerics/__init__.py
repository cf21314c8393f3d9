"""Maths that several labs share. Leading axes, written `...` in shapes, are a batch of trials."""
