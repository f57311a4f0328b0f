"""The one exception that stands for a user's mistake."""


class UserError(Exception):
    """A mistake that the user can mend. The message names the cause and the remedy."""
