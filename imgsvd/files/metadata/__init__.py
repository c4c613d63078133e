"""EXIF and XMP: how they are parsed, and which parts travel with a picture."""
