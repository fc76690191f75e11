"""One module per topic. Its `build_panels` yields each panel's table, sentence and charts."""
