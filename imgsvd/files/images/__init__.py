"""Image files to pictures and back. TIFF has a folder of its own."""
