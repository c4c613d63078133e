"""The lesson's figures for slides."""
