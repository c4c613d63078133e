"""Data in, Matplotlib figure out. The only importer of Matplotlib, with no pyplot state."""
