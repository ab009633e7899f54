"""Finds `column:path`, the one thing in a query that DuckDB's grammar lacks.

Each path becomes a subscript that names it, so that DuckDB's parser puts it in its tree.
"""

import re
from typing import TypeAlias

from varlake.errors import UsageError

Steps: TypeAlias = tuple[str | int, ...]

_STRING = r"'(?:[^']|'')*'"
_QUOTED = r'"(?:[^"]|"")*"'
_TOKEN = re.compile(
    rf"""(?P<blank>\s+|--[^\n]*)|(?P<comment>/\*)|[eE]'(?:[^'\\]|\\.|'')*'|{_STRING}
    |(?P<tag>\$(?:[^\W\d]\w*)?\$).*?(?P=tag)|\$?\d[\w.]*|(?P<operand>{_QUOTED}|\w[\w$]*|[])])|::|.""",
    re.VERBOSE | re.DOTALL,
)
# A name before a parenthesis is a method, as in data:name.upper().
_NAME = rf"(?P<name>(?:[^\W\d]|\$)[\w$]*+(?!\()|{_QUOTED}|`(?:[^`]|``)*`)"
_BRACKET = rf"\[\s*(?:(?P<index>\d+)|(?P<key>{_STRING}|{_QUOTED}))\s*\]"
_FIRST_STEP = re.compile(f"{_NAME}|{_BRACKET}")
_STEP = re.compile(rf"\.{_NAME}|{_BRACKET}")
_MARK = re.compile(r"\['varlake path (\d+)'\]")


def error_at(query: str, position: int, cause: str) -> UsageError:
    start = query.rfind("\n", 0, position) + 1
    line = query[start:].partition("\n")[0]
    return UsageError(f"{cause}\n  {line}\n  {' ' * (position - start)}^")


def _step_of(found: re.Match[str]) -> str | int:
    if found["index"]:
        return int(found["index"])
    text = found["name"] or found["key"]
    return text[1:-1].replace(text[0] * 2, text[0]) if text[0] in "'\"`" else text


def _end_of_comment(query: str, at: int) -> int:
    depth = 1
    for found in re.compile(r"/\*|\*/").finditer(query, at):
        depth += 1 if found[0] == "/*" else -1
        if depth == 0:
            return found.end()
    return len(query)


class MarkedQuery:
    def __init__(self, query: str) -> None:
        self.original = query
        self.text = ""
        self._steps: dict[str, Steps] = {}
        self._spellings: list[str] = []
        # For each open bracket: which it is, and whether DuckDB's grammar awaits a colon there.
        nesting = [("", False)]
        after_operand, at = False, 0
        while token := _TOKEN.match(query, at):
            word, end = token[0], token.end()
            bracket, awaits_colon = nesting[-1]
            if word == ":" and after_operand and not awaits_colon and _FIRST_STEP.match(query, end):
                at = self._mark(at)
                continue
            if token["comment"]:
                end = _end_of_comment(query, end)
            elif word in ("(", "[", "{"):
                nesting.append((word, word == "{"))
            elif word in (")", "]", "}") and bracket:
                nesting.pop()
            elif word == ":" or word.lower() == "lambda" or (word, bracket) == (",", "{"):
                is_keyword = word in ":," or query[end : end + 1].isspace()
                nesting[-1] = bracket, word != ":" and is_keyword
            self.text += query[at:end]
            after_operand, at = bool(token["operand"]), end

    def _mark(self, colon: int) -> int:
        steps, end, pattern = [], colon + 1, _FIRST_STEP
        while found := pattern.match(self.original, end):
            steps.append(_step_of(found))
            end, pattern = found.end(), _STEP
        if self.original.startswith("[", end):
            cause = (
                "a path's index is a number from 0, or a name in quotes; unnest() gives them all"
            )
            raise error_at(self.original, end, cause)
        name = f"varlake path {len(self._spellings)}"
        self._steps[name] = tuple(steps)
        self._spellings.append(self.original[colon:end])
        self.text += f"['{name}']"
        return end

    def steps(self, subscript: str | None) -> Steps | None:
        return self._steps.get(subscript or "")

    def restore(self, text: str) -> str:
        """With the paths as they were written."""
        return _MARK.sub(lambda found: self._spellings[int(found[1])], text)

    def name_for(self, expression: str) -> str:
        """From DuckDB's text of it, which quotes even `data`."""
        return self.restore(re.sub(r'"([a-z_]\w*)"', r"\1", expression))


def steps_of_dollar_path(path: str) -> Steps:
    """Of a path as variant_get takes it."""
    step = r"""\.([^.[]+)|\['([^']*)'\]|\["([^"]*)"\]|\[(\d+)\]"""
    if not re.fullmatch(rf"\$(?:{step})*", path):
        raise UsageError(f"[INVALID_VARIANT_GET_PATH] {path!r} is not a path such as '$.a[0]'")
    return tuple(int(index) if index else "".join(name) for *name, index in re.findall(step, path))
