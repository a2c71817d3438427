"""The one error that users are meant to see."""


class InputError(ValueError):
    """The user's data or options cannot be used. The message names the place, the cause and the remedy."""
