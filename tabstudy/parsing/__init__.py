"""Numbers, dates, categories and missing values: from cells to typed columns."""
