"""What every job does with a picture or a stack: `open` it, `prepare` it, `encode` it and `measure` the result."""
