"""The base of every immutable value that is stored or passed between layers."""

from pydantic import BaseModel, ConfigDict


class Value(BaseModel):
    model_config = ConfigDict(frozen=True, ser_json_bytes="base64", val_json_bytes="base64")


def well_formed(text: str) -> str:
    """JSON can carry half of a surrogate pair, which UTF-8 cannot. It becomes a replacement character."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
