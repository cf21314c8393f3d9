"""Everything that computes. Never imports Qt."""

VERSION = "0.3.0"
