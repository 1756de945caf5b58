"""The `Translator` that users are given."""

from pathlib import Path

from ...models import translator
from ...models.decoding_file import load_decoding
from ...models.settings import DecodingSettings
from ..store.model_folders import local_folder


class Translator(translator.Translator):
    """Loads a model's folder or s3:// address, on a GPU if there is one and `device` is not given.

    A model in a store is first checked against its digests. By default it decodes as its cell did.
    """

    def __init__(
        self,
        folder: str | Path,
        decoding: DecodingSettings | None = None,
        device: str | None = None,
        fast: bool = False,
    ) -> None:
        checked = local_folder(folder)
        super().__init__(checked, decoding or load_decoding(checked), device, fast)
