"""Metrics, the bootstrap, calibration, blending, model selection and model comparison."""
