"""What a step makes, and how another step refers to it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Final, Protocol, Self, get_args


class Files(Protocol):
    """A finished step's files. Each is checked against its digest before its path is given out."""

    @property
    def names(self) -> list[str]: ...
    @property
    def folder(self) -> Path: ...
    def path(self, name: str) -> Path: ...


@dataclass(frozen=True, kw_only=True)
class Output:
    """A step's files. The fields of a subclass are its facts: plain JSON, which outlives the files.

    Only the files count towards the keys of later steps, so a fact must follow from them or be for reports alone.
    """

    stored: Files | None = field(default=None, repr=False, compare=False)

    @property
    def files(self) -> Files:
        assert self.stored, "an output has files once it is stored"
        return self.stored

    def facts(self) -> dict[str, Any]:
        return {fact.name: getattr(self, fact.name) for fact in fields(self) if fact.name != "stored"}

    @classmethod
    def of(cls, facts: Mapping[str, Any], stored: Files) -> Self:
        return cls(stored=stored, **{fact.name: facts[fact.name] for fact in fields(cls) if fact.name in facts})


class Ref[T: Output]:
    """The output of the step with this id, which need not exist yet. With a `file`, only that one of its files.

    It is no dataclass, since pydantic would not ask a generic one how it is stored.
    """

    def __init__(self, id: str, output: type[T], file: str | None = None) -> None:
        self.id: Final = id
        self.output: Final = output
        self.file: Final = file

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Ref) and (self.id, self.file) == (other.id, other.file)

    def __hash__(self) -> int:
        return hash((self.id, self.file))

    def __repr__(self) -> str:
        return f"Ref({self.id!r}, {self.output.__name__}, {self.file!r})"

    def only(self, file: str) -> Ref[T]:
        return Ref(self.id, self.output, file)

    @classmethod
    def __get_pydantic_core_schema__(cls, annotation: Any, handler: Any) -> Any:
        """A stored plan has the id alone, since the field's annotation says the rest."""
        from pydantic_core import core_schema

        (output,) = get_args(annotation)
        return core_schema.no_info_after_validator_function(
            lambda step_id: cls(step_id, output),
            core_schema.str_schema(),
            serialization=core_schema.plain_serializer_function_ser_schema(lambda ref: ref.id),
        )
