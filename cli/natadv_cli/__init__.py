"""The natadv command line: options, printing and exit codes."""
