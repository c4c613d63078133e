"""A TIFF's structure: the index of its pages that every reader uses, and the file's way back from its shell."""
