"""The figures of a sweep. Each takes its title, or None to be drawn without a heading."""
