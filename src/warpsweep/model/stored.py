"""The version that every stored file carries."""

from pydantic import BaseModel

FORMAT = 2


class Stored(BaseModel):
    format: int = FORMAT
