"""The version that every stored record carries."""

from pydantic import BeforeValidator

from hone.api.errors import LaterFormat


def up_to(latest: int, what: str) -> BeforeValidator:
    """Build a validator for `format` that refuses a later version, as LaterFormat, so it is not taken for damage."""

    def known(number: object) -> object:
        if isinstance(number, int) and number > latest:
            raise LaterFormat(what, number)
        return number

    return BeforeValidator(known)
