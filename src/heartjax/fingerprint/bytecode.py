"""Read what a function's code does, apart from where it stands and how it is laid out."""

import dis
from collections.abc import Iterator
from types import CodeType
from typing import Any, NamedTuple

# The compiler adds these by the layout of the lines, or by what else the module holds.
_FILLERS = ("NOP", "EXTENDED_ARG", "PUSH_NULL", "RESUME", "NOT_TAKEN")
_SYNONYMS = {"LOAD_METHOD": "LOAD_ATTR", "LOAD_SMALL_INT": "LOAD_CONST"}
_ANNOTATIONS = ("__firstlineno__", "__doc__", "__module__")  # of a class inside a function
_READS = ("LOAD_GLOBAL", "LOAD_NAME", "LOAD_DEREF", "LOAD_CLASSDEREF", "LOAD_FROM_DICT_OR_DEREF")


class Step(NamedTuple):
    operation: str
    argument: Any


def steps(code: CodeType) -> list[Step]:
    """The instructions, with each jump's target as a position in the list."""
    kept = [each for each in dis.get_instructions(code) if each.opname not in _FILLERS]
    found: list[Step] = []
    for each in kept:
        argument = each.argval
        if each.opcode in dis.hasjrel:
            argument = sum(other.offset < each.argval for other in kept)
        elif each.opname == "KW_NAMES":
            argument = code.co_consts[each.arg or 0]
        elif each.opname == "STORE_NAME" and argument in _ANNOTATIONS:
            found[-1] = Step("LOAD_CONST", None)
        found.append(Step(_SYNONYMS.get(each.opname, each.opname), argument))
    return found


def all_steps(code: CodeType) -> Iterator[Step]:
    """The steps of `code`, then those of the functions and classes that it defines."""
    yield from steps(code)
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from all_steps(inner)


def variables(program: list[Step]) -> dict[str, bool]:
    """The outer variables that the code uses, and whether it only adds to each, as to a log."""
    found: dict[str, bool] = {}
    for at, (operation, name) in enumerate(program):
        if operation in _READS:
            found[name] = found.get(name, True) and _adds_to(name, program[at + 1 : at + 4])
    return found


def imports(program: list[Step]) -> Iterator[tuple[str, tuple[str, ...] | None, int]]:
    """The module, the names taken from it and the level, of each `import` in the code."""
    for level, names, step in zip(program, program[1:], program[2:], strict=False):
        if step.operation == "IMPORT_NAME":
            yield step.argument, names.argument, level.argument


def _adds_to(name: str, following: list[Step]) -> bool:
    """Whether the statement is like `name.append(x)`, `name += 1` or `name["calls"] += 1`."""
    match following:
        case [("LOAD_ATTR", "append" | "extend" | "add"), *_]:
            return True
        case [("LOAD_CONST", _), ("BINARY_OP", _), ("STORE_GLOBAL" | "STORE_DEREF", stored)]:
            return stored == name
        case [("LOAD_CONST", _), ("COPY", 2), ("COPY", 2)]:
            return True
    return False
