"""Read what a function's code does, apart from where it stands and how it is laid out."""

import dis
import itertools
from collections.abc import Iterator
from types import CodeType
from typing import Any, NamedTuple

# The compiler adds these by the layout of the lines, or by what else the module holds.
_FILLERS = ("NOP", "EXTENDED_ARG", "PUSH_NULL", "RESUME", "NOT_TAKEN")
_SYNONYMS = {"LOAD_METHOD": "LOAD_ATTR", "LOAD_SMALL_INT": "LOAD_CONST"}
_ANNOTATIONS = ("__firstlineno__", "__doc__", "__module__")  # of a class inside a function
_READS = ("LOAD_GLOBAL", "LOAD_NAME", "LOAD_DEREF", "LOAD_CLASSDEREF", "LOAD_FROM_DICT_OR_DEREF")
_COLLECTS = ("append", "extend", "add")


class Step(NamedTuple):
    operation: str
    argument: Any


def steps(code: CodeType) -> list[Step]:
    """The instructions, with each jump's target as a position in the list."""
    kept = [each for each in dis.get_instructions(code) if each.opname not in _FILLERS]
    found = []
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


def names_read(program: list[Step]) -> set[str]:
    """The outer variables that can affect a result. A log or a counter of calls cannot."""
    return {
        step.argument
        for at, step in enumerate(program)
        if step.operation in _READS and not _only_writes(step.argument, program[at + 1 :])
    }


def imports(program: list[Step]) -> Iterator[str]:
    """The modules that the code imports as it runs. A relative name keeps its dots."""
    for level, step in zip(program, program[2:], strict=False):
        if step.operation == "IMPORT_NAME":
            yield "." * level.argument + step.argument


def _only_writes(name: str, rest: list[Step]) -> bool:
    """Whether `rest` completes the statement `name.append(...)` or `name += 1`."""
    if rest[0].operation == "LOAD_ATTR" and rest[0].argument in _COLLECTS:
        calls = (pair for pair in itertools.pairwise(rest) if pair[0].operation == "CALL")
        ends = (after.operation for _, after in calls if not _feeds_a_call(after))
        return next(ends, None) == "POP_TOP"
    counts = [step.operation for step in rest[:2]] == ["LOAD_CONST", "BINARY_OP"]
    return counts and rest[2] in (("STORE_GLOBAL", name), ("STORE_DEREF", name))


def _feeds_a_call(step: Step) -> bool:
    return not step.operation.startswith(("POP_", "STORE_", "RETURN_"))
