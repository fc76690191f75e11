"""Run DVC's stages: fingerprints, outputs, the guard stage and the in-process runner."""
