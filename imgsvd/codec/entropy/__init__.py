"""The range coder, and the adaptive models that give it its odds."""
