"""One module for each job of a user. They return results, and print nothing."""
