from imgsvd.cli import main

main()
