"""The e-puck's serial protocol, in text and in binary, with no I/O."""

from ._commands import COMMANDS, FULL_SCALE, MODELS, Command, Model, model_of
from ._messages import (
    BANNER,
    FRESH_START,
    NOT_FOUND,
    EndOfFrame,
    Request,
    RequestSplitter,
    decode_answers,
    encode_frame,
    has_banner,
    text_reply,
)

__all__ = [
    "BANNER",
    "COMMANDS",
    "FRESH_START",
    "FULL_SCALE",
    "MODELS",
    "NOT_FOUND",
    "Command",
    "EndOfFrame",
    "Model",
    "Request",
    "RequestSplitter",
    "decode_answers",
    "encode_frame",
    "has_banner",
    "model_of",
    "text_reply",
]
