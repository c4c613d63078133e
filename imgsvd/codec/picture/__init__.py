"""A picture to .isvd bytes and back: the choice of layout, and the parts that only pictures have."""
