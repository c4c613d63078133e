"""What all figures share: the style, the heading and grids of pictures. Nothing here uses pyplot's global state."""
