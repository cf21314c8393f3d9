"""The settings form, generated from a lab's declared settings."""
