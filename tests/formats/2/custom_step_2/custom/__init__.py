"""Your own feature steps, metrics and estimators. `tabstudy upgrade` leaves this folder alone."""
