from paritywatch_cli.main import main

main()
