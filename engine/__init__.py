"""Everything that computes. Never imports Qt."""

VERSION = "0.1.0"
