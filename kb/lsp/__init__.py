"""The language server: errors, proofs, completion, navigation and fixes for any editor."""
