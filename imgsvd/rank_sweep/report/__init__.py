"""What a sweep measured, as tables and figures. A figure whose title is None is drawn without a heading."""
