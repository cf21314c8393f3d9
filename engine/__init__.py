"""Everything that computes. Never imports Qt."""

VERSION = "0.2.0"
