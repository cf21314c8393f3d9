"""Everything that computes. Never imports Qt."""

VERSION = "0.5.0"
