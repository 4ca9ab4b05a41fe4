"""The operator's log."""

import logging

from hone.api.masking import shown


class MaskingFormatter(logging.Formatter):
    """Masks whole log records, since an error's message or traceback may quote anyone's text."""

    def format(self, record: logging.LogRecord) -> str:
        return shown(super().format(record))


def configure() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(MaskingFormatter("%(asctime)s %(levelname)s %(name)s: %(message)s"))
    logging.basicConfig(level=logging.INFO, handlers=[handler])
