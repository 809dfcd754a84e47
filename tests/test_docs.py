"""The examples in the README and the docs run as written."""

import doctest
import re
import shlex
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.fixture(autouse=True)
def checkout(tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    "name", ["README.md", "docs/recall.md", "docs/profiles.md", "docs/drafting.md"]
)
def test_examples(cli, name):
    failed, tried = doctest.testfile(str(ROOT / name), module_relative=False, encoding="utf-8")
    assert tried and not failed
    commands = re.findall(
        r"(?m)^\$ cubbylm (.*)\n((?:[^$`].*\n)*)", (ROOT / name).read_text("utf-8")
    )
    assert commands or name in ("docs/profiles.md", "docs/drafting.md")
    for command, shown in commands:
        outcome = cli(*shlex.split(command))
        assert outcome.status == 0
        assert outcome.out == shown or not shown


def test_links_lead_somewhere():
    for page in PAGES:
        for target, anchor in re.findall(
            r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")
        ):
            path = page.parent / target if target else page
            assert path.exists(), target
            if anchor:
                headings = re.findall(r"(?m)^#+ (.*)", path.read_text("utf-8").lower())
                assert anchor in [re.sub("[':]", "", each).replace(" ", "-") for each in headings]
