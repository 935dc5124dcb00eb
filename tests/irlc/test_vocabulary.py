import re
from collections import Counter
from pathlib import Path

import irlc


def test_no_two_public_classes_share_a_name():
    source = "\n".join(file.read_text(encoding="utf-8") for file in Path(irlc.__file__).parent.rglob("*.py"))
    names = Counter(re.findall(r"^class ([A-Z]\w*)", source, re.MULTILINE))
    assert names["ControlModel"] == 1
    assert [name for name, count in names.items() if count > 1] == []
