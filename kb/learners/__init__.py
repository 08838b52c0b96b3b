"""Table -> decision. Each method is a module with a `learn(data, *, options)` function."""
