"""Images and tables to arrays and back. The only code that touches the disk."""
