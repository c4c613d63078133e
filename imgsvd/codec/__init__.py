"""Pixels to .isvd bytes and back. docs/format.md specifies the bytes, and docs/design.md gives the reasons."""
