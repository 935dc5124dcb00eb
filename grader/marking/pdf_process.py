"""Reads a PDF from its input, and writes a page as a picture or, for page 0, the number of pages.

It is a process of its own, confined where that is possible, since a student's file can crash the library.
"""

import sys

import pypdfium2
from PIL import Image

from grader.sandbox.guest.limits import data_in_use, set_limits
from grader.sandbox.process.confinement import obstacle

_PIXELS = 1600
_MEMORY = 2**30
_FONTS = ["/usr/share/fonts", "/usr/local/share/fonts"]


def main(number: int, scratch: str) -> None:
    Image.preinit()
    data = sys.stdin.buffer.read()
    set_limits(DATA=data_in_use() + _MEMORY, CORE=0)
    if not obstacle():
        from grader.sandbox.guest import confine

        system_calls = confine.SystemCallFilter()
        confine.drop_privileges()
        confine.restrict_files([*_FONTS, sys.prefix, sys.base_prefix], [scratch], scratch)
        system_calls.load()
    document = pypdfium2.PdfDocument(data)
    if number:
        page = document[number - 1]
        picture = page.render(scale=_PIXELS / max(page.get_size())).to_pil()
        picture.save(sys.stdout.buffer, "PNG", compress_level=1)
    else:
        print(len(document))


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2])
