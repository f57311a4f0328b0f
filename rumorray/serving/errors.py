"""Refusals that have an HTTP status of their own. Any other UserError is a 422."""

from rumorray.errors import UserError


class RefusedError(UserError):
    status = 422


class MalformedError(RefusedError):
    status = 400


class NotFoundError(RefusedError):
    status = 404


class TooLargeError(RefusedError):
    status = 413


class UnavailableError(RefusedError):
    """Nothing is wrong with the request, and it may be sent again."""

    status = 503
