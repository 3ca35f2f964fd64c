from natadv_cli.main import main

main()
