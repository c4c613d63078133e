"""The lesson on low-rank approximation: what it measures, its page and its slides."""
