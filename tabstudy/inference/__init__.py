"""Infer a data set's and a study's settings from a table, with the reasons, for `add`."""
