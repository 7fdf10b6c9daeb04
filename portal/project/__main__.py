from portal.project.cli import main

main()
