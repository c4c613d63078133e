"""EXIF and XMP: how they are parsed, how other notes join them, and which parts travel with a picture."""
