"""The patch layout. The files here are fixed by the format for ever; `encode/` holds what an encoder may change."""
