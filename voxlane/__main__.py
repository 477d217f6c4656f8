from voxlane.cli import main

main(prog_name="voxlane")
