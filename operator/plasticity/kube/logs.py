"""One JSON object a line. What a call passes as `extra` becomes fields."""

import logging

from pythonjsonlogger.json import JsonFormatter


def log_as_json(**fields: str) -> None:
    names = {"levelname": "level", "name": "logger"}
    handler = logging.StreamHandler()
    handler.setFormatter(
        JsonFormatter(
            ["levelname", "name", "message"], rename_fields=names, static_fields=fields, timestamp=True
        )
    )
    logging.basicConfig(handlers=[handler])
    logging.captureWarnings(True)
    logging.getLogger("plasticity").setLevel(logging.INFO)
