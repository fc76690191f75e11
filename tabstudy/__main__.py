"""The entry point of the `tabstudy` command."""

import gc


def main() -> None:
    gc.set_threshold(100_000)  # importing the numerical libraries makes many objects, no garbage

    from tabstudy.cli.app import run_app

    try:
        run_app()
    finally:
        gc.freeze()  # spares Python a search for garbage among those objects as it exits


if __name__ == "__main__":
    main()
