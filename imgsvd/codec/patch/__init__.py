"""The patch layout: a two-sided SVD of the image's own patches. One file a stage; docs/design.md draws the flow."""
