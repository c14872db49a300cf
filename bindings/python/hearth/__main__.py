"""`python -m hearth` is the command."""

from _hearth_command import main

main()
