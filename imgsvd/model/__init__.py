"""The values that the whole package passes around: pictures and stacks, and what travels with them."""
