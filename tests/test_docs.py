"""The manual's links lead somewhere, and its tables name what the code has."""

import re
from pathlib import Path

from voxlane.services.common.problems import STATUSES
from voxlane.services.common.settings import Settings

ROOT = Path(__file__).parents[1]


def test_every_link_between_pages_has_a_target():
    broken = []
    for page in (ROOT / "README.md", *ROOT.glob("docs/*.md")):
        for link, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / link if link else page
            headings = (
                re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8"))
                if target.suffix == ".md" and target.is_file()
                else []
            )
            anchors = {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}
            if not target.exists() or (anchor and anchor not in anchors):
                broken.append((page.name, link, anchor))
    assert broken == []


def test_every_setting_and_error_code_is_documented():
    manual = "".join(page.read_text("utf-8") for page in ROOT.glob("docs/*.md"))
    names = [*(f"VOXLANE_{name.upper()}" for name in Settings.model_fields), *STATUSES]
    assert [name for name in names if f"`{name}`" not in manual] == []
