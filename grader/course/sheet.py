"""The text that a handout's notebook is made with: the sheet's sections, and the grader's own cells."""

CHECK_IMPORT = "from grader import check"
HOW_TO = (
    "Replace each `TODO` with your code, run that cell, and then run the check below it. Hand in this "
    'notebook. Only code cells count, and code under `if __name__ == "__main__":` runs here but not when '
    "graded, so put your experiments there."
)


def sections_of(sheet: str) -> list[str]:
    sections, fenced = [""], False
    for line in sheet.splitlines(keepends=True):
        fenced ^= line.startswith("```")
        if line.startswith("## ") and not fenced:
            sections.append("")
        sections[-1] += line
    return sections


def file_cell(file: str) -> str:
    return f'# A notebook has none of its own.\n__file__ = "{file}"'


def package_cell(package: str) -> str:
    return f'# For relative imports.\n__package__ = "{package}"'


def other_files_cell(files: tuple[str, ...]) -> str:
    names = ", ".join(f"`{file}`" for file in files)
    return (
        f"Part of your answer belongs in {names}. Edit and save it there, and hand it in with this notebook. "
        "The checks read what is saved; your own cells see a change once you restart the kernel."
    )


def check_cell(assignment: str, question: str) -> str:
    return f'{CHECK_IMPORT}\n\ncheck("{assignment}", "{question}")'
