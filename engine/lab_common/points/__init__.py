"""Points on a line or in the plane that a generator must learn, and how its samples are judged and drawn.

A lab derives its settings from `PointSettings`, builds a `PointData` from them, and gives a `Judge` the
function that turns its noise into samples. Samples are columns throughout: (dimensions, samples).
"""
