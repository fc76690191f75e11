"""Load the models that earlier releases saved."""
