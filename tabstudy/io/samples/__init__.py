"""Seeded generators of synthetic data in the raw format of the Kaggle files."""
