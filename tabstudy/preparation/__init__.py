"""From typed columns to a study's table: the target, time, lags, splits and the leak audit."""
