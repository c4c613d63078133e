"""Truncated SVD, rank choice and PCA, on arrays alone."""
