"""Users' text, made safe to show."""


def printable(text: str) -> str:
    """Control characters become escapes, so they can neither steer a terminal nor break XML."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
