"""The manual's links lead somewhere, and its tables name what the code has."""

import re
from pathlib import Path

from voxlane.services.common.problems import STATUSES
from voxlane.services.common.settings import Settings
from voxlane.services.live.settings import LiveSettings
from voxlane.services.scheduler.autoscaler.settings import AutoscalerSettings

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
    table, kinds = (ROOT / "docs/settings.md").read_text("utf-8"), (Settings, LiveSettings, AutoscalerSettings)
    variables = [kind.model_config["env_prefix"] + name.upper() for kind in kinds for name in kind.model_fields]
    assert [name for name in variables if f"`{name}`" not in table] == []
    assert [code for code in STATUSES if f"`{code}`" not in manual] == []
