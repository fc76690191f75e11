"""`python -m stages SCRIPT ARGUMENT...` calls `main` in stages/SCRIPT.py."""

import sys

from tabstudy.pipeline.entry import main

if __name__ == "__main__":
    main(sys.argv[1:])
