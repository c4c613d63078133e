"""What a file says about its pixels: EXIF, XMP, captions and colour profiles, and which parts of them are kept."""
