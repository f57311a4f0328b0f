"""Loading a Hugging Face encoder. Only safetensors are read, and no code of its own is run."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from rumorray.errors import UserError


def check_encoder(name: str | None, recompute: bool = False) -> None:
    """Refuse a missing extra, and an encoder whose config, tokenizer or weights are not there."""
    with _loading(name or "BERT"):
        model = name and encoder_model(open_encoder(name, layers=1)[0], name)
    if model and recompute and not model.supports_gradient_checkpointing:
        raise UserError(f"The encoder {name} cannot recompute its layers. Set recompute=false.")


def open_encoder(name: str, layers: int | None = None) -> tuple[Any, Any]:
    """The config of the encoder's first layers, and its tokenizer."""
    with _loading(name) as transformers:
        config = transformers.AutoConfig.from_pretrained(_place(name), trust_remote_code=False)
        if (
            config.is_encoder_decoder
            or type(config) not in transformers.MODEL_FOR_MASKED_LM_MAPPING
        ):
            raise ValueError(f"a {config.model_type} model is not an encoder like BERT")
        config.num_hidden_layers = min(config.num_hidden_layers, layers or config.num_hidden_layers)
        tokenizer = transformers.AutoTokenizer.from_pretrained(
            _place(name), trust_remote_code=False
        )
        if len(tokenizer) <= len(tokenizer.all_special_ids):
            raise ValueError("its tokenizer's files are missing")
        return config, tokenizer


def encoder_model(config: Any, name: str | None) -> Any:
    """The network with the weights of `name`, or with random ones."""
    with _loading(name or config.model_type) as transformers:
        if name is None:
            return transformers.AutoModel.from_config(config, trust_remote_code=False).float()
        return transformers.AutoModel.from_pretrained(
            _place(name), config=config, use_safetensors=True, trust_remote_code=False
        ).float()


def _place(name: str) -> str:
    """A folder's full path, which holds on any worker, or else the name."""
    folder = Path(name).expanduser()
    return str(folder.absolute()) if folder.is_dir() else name


@contextmanager
def _loading(name: str) -> Iterator[Any]:
    if not find_spec("transformers"):
        raise UserError("An encoder needs transformers. Install rumorray's `encoders` extra.")
    import transformers

    transformers.logging.set_verbosity_error()  # type: ignore[no-untyped-call]  # of unused layers
    transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    try:
        yield transformers
    except (OSError, ValueError) as error:
        raise UserError(
            f"Cannot load the encoder {name} ({str(error).splitlines()[0]}). Give the Hugging "
            "Face name or the folder of one that has safetensors weights."
        ) from None
