from vpq.cli.main import main

main()
