from cubbylm.cli.main import main

main()
