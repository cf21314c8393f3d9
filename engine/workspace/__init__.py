"""The user's open work as a model with no Qt in it, its saved file and its recovery copy."""
