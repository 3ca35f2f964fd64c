"""The ways in which natadv fails. Each message names the cause and the fix."""


class NatadvError(Exception):
    """A failure that the user can act on."""


class InputError(NatadvError):
    """An option, image, record or model file cannot be used."""


class NoSignError(InputError):
    """The image shows no sign that could be masked."""


class UsageError(NatadvError):
    """The command cannot work as given, so the rest of a batch is not worth trying."""


class RunError(NatadvError):
    """The input was fine, but the machine or the model failed while working on it."""


def require_within(flag: str, value: float, low: float, high: float) -> None:
    if not low <= value <= high:
        raise InputError(f"{flag} must be from {low:,} to {high:,}, not {value}")
