"""The only code that uses DVC's private names, cache layout or lock file format.

pyproject.toml bounds DVC's version, and tests/vcs/ has a contract test for each assumption. Only
the module `engine` imports DVC when it is loaded, which takes half a second.
"""
