import re
import runpy
from pathlib import Path

import pytest

from estlab.engine.files.manual import anchor, manual_pages
from estlab.engine.files.resources import presets

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def test_the_settings_reference_is_current():
    script = runpy.run_path(str(ROOT / "packaging/reference.py"))
    assert script["TARGET"].read_text(encoding="utf-8") == script["reference"](), "run packaging/reference.py"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    links = re.findall(r"\]\(([^)#]+)", prose)
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_links_within_the_manual_lead_to_headings():
    pages = {
        name: re.sub(r"```.*?```", "", page.text, flags=re.DOTALL) for name, page in manual_pages().items()
    }
    known = {
        (name, anchor(title)) for name, text in pages.items() for title in re.findall(r"(?m)^#+ (.*)", text)
    }
    links = {
        (target or name, section)
        for name, text in pages.items()
        for target, section in re.findall(r"\]\((?:([\w-]+)\.md)?#([^)]+)\)", text)
    }
    assert links
    assert links - known == set()


def test_every_preset_is_in_the_manual():
    manual = "".join(page.read_text(encoding="utf-8") for page in PAGES)
    assert [name for name in presets() if f"`{name}`" not in manual] == []


def test_the_readme_repeats_only_figures_of_the_speed_page():
    repeated = re.findall(r"([\d.]+) times as fast", (ROOT / "README.md").read_text("utf-8"))
    measured = re.findall(r"\| \**([\d.]+)x", manual_pages()["speed"].text)
    assert repeated
    assert set(repeated) <= set(measured)
