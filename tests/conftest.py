from pathlib import Path

import pytest
from hypothesis import settings

from mtsweep.datasets.ragged import Ragged, write_ragged
from mtsweep.datasets.settings import VocabularySettings
from mtsweep.datasets.synthetic import LANGUAGES, meanings, say
from mtsweep.datasets.vocabulary import learn_vocabulary
from mtsweep.objectives.tags import reserved_tags

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


def pytest_make_parametrize_id(val, argname):
    """Parallel workers must agree on each test's name, and bytes can hold the time, as gzip's do."""
    return argname if isinstance(val, bytes) else None


@pytest.fixture(scope="session")
def shared_data():
    """The folder of real corpora, which stands beside the repository and is no part of it."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real corpora (../shared/data) are not here")
    return folder


@pytest.fixture(scope="session")
def toy_text():
    """600 synthetic sentences in each of five languages, line-aligned."""
    chosen = meanings(seed=1)[:600]
    return {language: [say(meaning, language) for meaning in chosen] for language in LANGUAGES}


@pytest.fixture(scope="session")
def vocabulary(toy_text):
    return learn_vocabulary(
        toy_text, reserved_tags(sorted(toy_text)), VocabularySettings(size=1200, character_coverage=1)
    )


@pytest.fixture
def ragged(tmp_path_factory):
    def make(rows):
        folder = tmp_path_factory.mktemp("ragged")
        write_ragged(folder, rows)
        return Ragged(folder)

    return make
