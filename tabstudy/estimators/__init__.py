"""The MLP and the additive kernel model, which depend on NumPy, SciPy and scikit-learn only."""
