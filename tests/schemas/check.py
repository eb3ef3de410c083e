"""check.py SCHEMA FILE...: prints a line for each JSON or TOML file, "ok" or where and why the schema refuses it."""

import json
import sys
import tomllib
from pathlib import Path

from jsonschema import Draft7Validator
from jsonschema.exceptions import best_match


def load(path: Path) -> object:
    text = path.read_text(encoding="utf-8")
    return tomllib.loads(text) if path.suffix == ".toml" else json.loads(text)


def main(schema_file: str, *files: str) -> None:
    schema = load(Path(schema_file))
    Draft7Validator.check_schema(schema)
    validator = Draft7Validator(schema)
    for file in files:
        error = best_match(validator.iter_errors(load(Path(file))))
        print("ok" if error is None else f"{file}: {list(error.absolute_path)}: {ascii(error.message[:200])}")


if __name__ == "__main__":
    main(*sys.argv[1:])
