import os

import hypothesis
import pytest

# Each example of a verb is a whole job. HYPOTHESIS_PROFILE=long tries many more, and new ones.
common = {"deadline": None, "database": None, "suppress_health_check": list(hypothesis.HealthCheck)}
hypothesis.settings.register_profile("quick", max_examples=12, derandomize=True, **common)
hypothesis.settings.register_profile("long", max_examples=150, **common)
hypothesis.settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """Each test runs in a folder of its own, and must leave no scratch files."""
    work, scratch = tmp_path / "work", tmp_path / "scratch"
    work.mkdir()
    scratch.mkdir()
    monkeypatch.chdir(work)
    monkeypatch.setenv("TMPDIR", str(scratch))
    yield work
    assert not list(scratch.glob("*overhand*"))
