"""Feature steps, the encoding that suits each estimator, and feature sets built from config."""
