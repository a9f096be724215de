"""Taking arrays in, and the primitives that each array library spells its own way."""
