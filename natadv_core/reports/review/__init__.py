"""The page on which people read or rate results blind, and the summary of their answers."""
