"""Every reader and writer of TIFF: for pictures, for stacks, and for a file that is rebuilt from its shell."""
