"""A picture or a stack behind one interface: load, prepare, decompose, encode and measure."""
