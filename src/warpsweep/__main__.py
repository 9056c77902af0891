from warpsweep.cli import main

main()
