from sarship.cli import main

main()
