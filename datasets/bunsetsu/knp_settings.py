"""How to start KNP and the morphological analyser in front of it."""

from dataclasses import dataclass

from ..setting import setting


@dataclass(frozen=True)
class KnpSettings:
    """Commands and flags are split into words as a shell would split them, but no shell ever runs them."""

    juman_command: str = setting(
        "jumanpp",
        "Starts the analyser: `jumanpp`, `juman`, or `docker run -i --rm --init kunlp/jumanpp-knp jumanpp`.",
    )
    juman_flags: str = setting("", "Flags for Juman++ or JUMAN. Neither needs any.")
    knp_command: str = setting("knp", "Starts KNP: `knp`, or `docker run -i --rm --init kunlp/jumanpp-knp knp`.")
    knp_flags: str = setting(
        "-dpnd-fast -bnsttab", "KNP's flags when heads are needed. They must include `-bnsttab` or `-tab`."
    )
    knp_flags_without_heads: str = setting(
        "-bnst -para-scode bgh", "KNP's flags when only bunsetsu boundaries are needed."
    )
    deadline_seconds: float = setting(60.0, "How long one sentence may take before both programs restart.", gt=0)
    startup_seconds: float = setting(120.0, "How long the programs may take to start and first answer.", gt=0)
