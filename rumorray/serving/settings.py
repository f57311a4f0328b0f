"""What a server is told when it starts."""

from pathlib import Path
from typing import Any, Self

from pydantic import Field, SecretStr, field_validator, model_validator

from rumorray.corpus.times import parse_zone
from rumorray.settings import File, Settings

TOKEN_VARIABLE = "RUMORRAY_TOKEN"


class ServerSettings(Settings):
    models: dict[str, File] = Field(min_length=1)
    """Runs or registries by name. The first follows the live cascades."""
    store: SecretStr
    """A SQLite file, or a URL such as postgresql://USER:PASSWORD@HOST/DATABASE."""
    token: SecretStr | None = None
    """What clients must bear. Without one, only this machine is answered."""
    claims: File | None = None
    """A store of known claims. Those that the database lacks are added at the start."""
    timezone: str | None = None
    """Of times without a UTC offset, which are otherwise refused."""
    expire_days: float | None = Field(None, gt=0)
    """A cascade without a review is deleted when it has had no post for so long."""
    replicas: int = Field(1, ge=1)
    max_replicas: int | None = None
    """If given, the number of replicas follows the load, up to this."""

    @field_validator("store", mode="before")
    @classmethod
    def _as_url(cls, store: Any) -> Any:
        """A file is named in full, as replicas have other working folders."""
        if isinstance(store, str | Path):
            text = str(store).removeprefix("sqlite:///")
            return text if "://" in text else f"sqlite:///{Path(text).expanduser().absolute()}"
        return store

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        parse_zone(self.timezone)
        if self.max_replicas is not None and self.max_replicas < self.replicas:
            raise ValueError("max_replicas must not be below replicas")
        token = self.token.get_secret_value() if self.token else None
        if token and not (len(token) >= 16 and token.isascii() and token.split() == [token]):
            raise ValueError(f"{TOKEN_VARIABLE} needs 16 or more ASCII characters, and no space")
        return self
