"""This module lets `python -m paritywatch_cli` run the command."""

from paritywatch_cli.main import main

main()
