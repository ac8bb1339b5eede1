"""`python -m steadfit`, for when the script is not on the path."""

from steadfit.cli import main

if __name__ == "__main__":
    main()
