"""The figures of a PCA."""
