"""The choices that only the encoder of a stack makes. They may change without changing the format."""
