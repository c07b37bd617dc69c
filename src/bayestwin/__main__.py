from bayestwin.cli import main

main()
