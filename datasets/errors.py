"""The one exception that stands for a user's mistake."""


class InputError(Exception):
    """A setting, file or argument is wrong. The message names the place and, where there is one, the fix."""
