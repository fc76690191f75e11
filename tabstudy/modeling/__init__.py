"""Predictors: how one is fitted, cross-validated, searched, combined and stored."""
