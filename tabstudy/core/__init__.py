"""What every layer shares: settings, errors, paths, the prepared table and its folds."""
