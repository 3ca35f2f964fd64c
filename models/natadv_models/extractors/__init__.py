"""Published feature networks, written out so that their graphs can ship without weights."""
