"""TIFF series, .npy files and folders of frames, to stacks and back."""
