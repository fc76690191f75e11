"""Study reports: `topics` compute the panels, `document` stores them, `pages` render them."""
