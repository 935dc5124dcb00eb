"""Text and TOML in a course's files, with errors that name the file."""

import json
import re
import tomllib
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from grader.errors import GraderError, choices

T = TypeVar("T", bound=Struct)


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise GraderError(f"{path} cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise GraderError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None


def read_table(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise GraderError(f"{path}: {error}") from None


def converted(table: object, schema: type[T], where: str, whole: type[Struct]) -> T:
    """`whole` is the schema of the file that the table is in."""
    known = schema.__struct_fields__
    for key in table if isinstance(table, dict) else ():
        if key not in known and key in whole.__struct_fields__:
            raise GraderError(f"{where}: `{key}` belongs at the top of the file, above the first [table].")
        if key not in known:
            raise GraderError(f"{where}: there is no setting `{key}`. {choices(key, known)}")
    try:
        return msgspec.convert(table, schema)
    except msgspec.ValidationError as error:
        fault, _, key = str(error).partition(" - at `$.")
        fault = re.sub("`str` matching regex .*", "a module's name, such as `package.module`", fault)
        raise GraderError(f"{where}: {f'`{key}: ' if key else ''}{fault}.") from None


def as_toml(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)  # JSON's strings and lists are TOML's too
