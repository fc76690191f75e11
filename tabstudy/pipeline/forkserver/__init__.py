"""Fork the stages of one `dvc` command from a server that has imported the libraries."""
