"""The proof that each side of a comparison runs its own code."""

import pytest

from benchmarks.quick.origin import require_code_from
from benchmarks.quick.sides import ROOT


def test_the_code_of_another_checkout_is_refused(tmp_path):
    require_code_from(ROOT)
    with pytest.raises(RuntimeError, match="comes from"):
        require_code_from(tmp_path)


def test_the_entry_points_of_another_checkout_are_refused(tmp_path):
    for package in ("streamcore", "connectors"):
        (tmp_path / package).symlink_to(ROOT / package)
    project = (ROOT / "pyproject.toml").read_text()
    (tmp_path / "pyproject.toml").write_text(project.replace("\nkafka = ", "\nredpanda = "))
    with pytest.raises(RuntimeError, match="entry points"):
        require_code_from(tmp_path)
