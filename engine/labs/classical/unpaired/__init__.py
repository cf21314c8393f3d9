"""Estimating θ in X = T(Z, θ) from samples of X and unrelated samples of Z.

- The models: `transformation` says what one offers. They are `location_scale`, `rotation` and
  `formula_transformation`.
- The estimators: `estimators` and `moments`. Each states a cost, which `descent` minimises.
- The runs: `study` for many trials, `training` for one fit, and `one_set` for the view Moments.

Throughout, samples are (trials, dimensions, count), and θ is (trials, parameters).
"""
