"""Teaching with the labs: lessons, a student's saved work, and marking it."""
