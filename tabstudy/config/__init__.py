"""Compose, compare, edit and validate the settings in conf/."""
