"""A tree's working: the `candidates` at a node, its `growth` and its `cutting` back."""
