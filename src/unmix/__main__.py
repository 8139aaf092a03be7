"""Run the commands as ``python -m unmix``."""

from unmix.cli import main

if __name__ == "__main__":
    main()
