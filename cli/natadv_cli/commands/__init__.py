"""One thin module per command. Each imports the runtime late, so that --help stays quick."""
