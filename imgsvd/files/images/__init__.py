"""Image files to pictures and back, with their colours."""
