"""The only code of the engine that touches the disk."""
