"""The marking window: first the choice of files, and then one question across the class."""
