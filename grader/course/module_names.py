"""The names under which answer files are imported."""

import keyword
import re
import sys

PACKAGE_FILE = "__init__.py"


def is_module_name(name: str) -> bool:
    return name.isidentifier() and not keyword.iskeyword(name)


def module_of(file: str) -> str:
    """`shop/cart.py` is imported as `shop.cart`, and `shop/__init__.py` as `shop`."""
    return file.removesuffix(f"/{PACKAGE_FILE}").removesuffix(".py").replace("/", ".")


def script_name(notebook: str) -> str:
    """`Problem 1.ipynb` is imported as `Problem_1`."""
    name = re.sub(r"\W", "_", notebook.removesuffix(".ipynb"))
    return f"{name}.py" if is_module_name(name) and name not in sys.stdlib_module_names else f"nb_{name}.py"
