"""Finding the path of an echo, and cancelling it."""
