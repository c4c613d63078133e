"""The stack layout: the SVD across frames and colours, whose components go through the patch coder."""
