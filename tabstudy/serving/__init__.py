"""The saved model: its manifest, its formats, and what it does with raw rows."""
