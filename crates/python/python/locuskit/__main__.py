"""`python -m locuskit` is the command."""

from _locuskit import main

main()
