import re
from pathlib import Path

import numpy as np

from bagwise import load, witnesses

ROOT = Path(__file__).parents[1]


def test_the_python_example_finds_the_nines(tmp_path, monkeypatch):
    (example,) = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text("utf-8"), re.S)
    monkeypatch.chdir(tmp_path)
    exec(example, names := {})
    data = names["data"]
    found = witnesses(load("nines.bagwise"), data.bags[:20])
    hits = [data.instance_labels[bag][found[bag]] for bag in np.flatnonzero(data.labels[:20])]
    assert np.mean(hits) > 0.7


def test_links_between_pages_lead_somewhere():
    pages = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
    targets = [
        page.parent / link
        for page in pages
        for link in re.findall(r"\]\(([\w./-]+)(?:#[\w-]*)?\)", page.read_text("utf-8"))
    ]
    assert targets
    assert [target for target in targets if not target.exists()] == []
