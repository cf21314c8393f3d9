"""Everything that computes. Never imports Qt."""

VERSION = "0.4.0"
