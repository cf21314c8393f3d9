"""Estimating θ in X = T(Z, θ) from samples of X and unrelated samples of Z."""
