"""The cosine of two sentences' embeddings, by a sentence-transformers model such as LaBSE (Feng et al. 2022)."""

from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.metadata import PackageNotFoundError
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ...datasets.errors import InputError
from ..graph.digests import digest
from ..graph.step import unkeyed
from ..spec.settings import EmbeddingSettings
from .averaged import Averaged
from .libraries import check_version, installed_version
from .users_files import DigestOf, check_as_planned

if TYPE_CHECKING:
    from sentence_transformers import SentenceTransformer

LABSE = EmbeddingSettings("sentence-transformers/LaBSE", revision="836121a0533e5664b21c7aacc5d22951f2b8b25b")
_LIBRARY = "sentence-transformers"


def _library_version(name: str) -> str:
    try:
        return installed_version(_LIBRARY)
    except PackageNotFoundError:
        raise InputError(
            f"{name} needs the extra `embeddings`. In mtsweep's folder: pip install '.[embeddings]'"
        ) from None


@lru_cache(1)
def _model(place: str, revision: str, is_folder: bool) -> SentenceTransformer:
    """On the CPU, since the cards are the trainings'. A folder's `revision` serves only to tell its contents apart."""
    from sentence_transformers import SentenceTransformer

    try:
        return SentenceTransformer(
            place, revision=None if is_folder else revision, device="cpu", trust_remote_code=False
        )
    except (OSError, ValueError) as error:
        raise InputError(f"{place} cannot be loaded. mtsweep runs no code that comes with a model. {error}") from None


@lru_cache(8)
def _embedded(place: str, revision: str, is_folder: bool, lines: tuple[str, ...]) -> np.ndarray:
    """Of unit length. Kept, because all systems have the same references."""
    distinct = {line: number for number, line in enumerate(dict.fromkeys(lines))}
    vectors = _model(place, revision, is_folder).encode(
        list(distinct), normalize_embeddings=True, show_progress_bar=False
    )
    return np.asarray(vectors)[[distinct[line] for line in lines]]


@dataclass(frozen=True, kw_only=True)
class EmbeddingSimilarity(Averaged):
    model: str | None
    """Its name on Hugging Face, unless it is a `folder`."""
    revision: str
    """The commit, or a digest of the folder's files."""
    library: str
    needs_sources: bool = False
    """The output is then set against the source."""
    needs_users_files: bool = False
    folder: str = unkeyed("")
    files: dict[str, str] = unkeyed(dict)

    @property
    def _signature(self) -> str:
        against = "source" if self.needs_sources else "reference"
        return f"model:{self.model or 'folder'}|revision:{self.revision}|against:{against}|{_LIBRARY}:{self.library}"

    def _scores(self, sources: list[str] | None, outputs: list[str], references: list[str]) -> np.ndarray:
        _library_version(self.name)
        check_version(_LIBRARY, self.library)
        check_as_planned(self.name, self.files)
        written, wanted = (
            _embedded(self.model or self.folder, self.revision, not self.model, tuple(lines))
            for lines in (outputs, references if sources is None else sources)
        )
        return (written * wanted).sum(1, dtype=float).clip(-1, 1)


@cache
def _commit(model: str, revision: str | None) -> str:
    """Asked once, so that all cells have the same. Without a network, the answer is the last one that was given."""
    from huggingface_hub import resolve_revision

    return resolve_revision(model, revision=revision).resolved


def embedding_similarity(
    title: str, settings: EmbeddingSettings, folder: Path, digest_of: DigestOf
) -> EmbeddingSimilarity:
    library, path = _library_version(title), (folder / Path(settings.model).expanduser()).absolute()
    place, files = f"scoring.embeddings.{title}", {}
    if is_folder := path.is_dir():
        if settings.revision:
            raise InputError(f"{place}: {path} is a folder, which has no `revision`.")
        if not any((path / name).is_file() for name in ("modules.json", "config.json")):
            raise InputError(f"{place}: {path} holds no model. Save one there with SentenceTransformer.save().")
        names = [file.relative_to(path) for file in path.rglob("*", recurse_symlinks=True) if file.is_file()]
        shown = [name for name in names if not any(part.startswith(".") for part in name.parts)]
        files = {str(path / name): digest_of(path / name) for name in shown}
        revision = digest({name.as_posix(): files[str(path / name)] for name in shown})
    elif settings.model.startswith((".", "/", "~")):
        raise InputError(f"{place}: there is no folder {path}.")
    else:
        try:
            revision = _commit(settings.model, settings.revision)
        except Exception as error:  # the client's errors have no common base
            raise InputError(
                f"{place}: there is no folder {path}, and Hugging Face did not give `{settings.model}`: {error}"
            ) from None
    return EmbeddingSimilarity(
        name=title.lower(),
        title=title,
        lowest=-1,
        highest=1,
        model=None if is_folder else settings.model,
        revision=revision,
        library=library,
        needs_sources=settings.against == "source",
        needs_users_files=is_folder,
        folder=str(path) if is_folder else "",
        files=files,
    )
