"""Where results go: the terminal, stdout and files."""
