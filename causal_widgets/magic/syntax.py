"""The magic's flags, and the reading of its line into words. Nothing typed is ever evaluated."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Literal

from ..errors import SpecificationError
from ..phrases import did_you_mean

MAX_LINE = 200_000  # characters


@dataclass(frozen=True)
class Flag:
    name: str  # the argument that it gives
    short: str
    takes: Literal["nothing", "one", "many"]
    value: str  # what its words are, for the help page and for Tab
    help: str

    @property
    def long(self) -> str:
        return "--" + self.name.replace("_", "-")


FLAGS = (
    Flag("treatment", "-t", "one", "COLUMN", "The column that says which arm each row was in."),
    Flag("outcome", "-y", "one", "COLUMN", "The column that the treatment may have changed."),
    Flag("covariates", "-x", "many", "COLUMN", "What to adjust for; none for a randomised trial."),
    Flag("method", "-m", "one", "METHOD", "The method, aipw by default. Options are name=value."),
    Flag("estimand", "-e", "one", "ESTIMAND", "Whose effect: ate, att, atc or ato."),
    Flag("output", "-o", "one", "NAME", "Keep the latest result in this variable."),
    Flag("categorical", "-c", "many", "COLUMN", "Covariates whose numbers are labels."),
    Flag("terms", "", "many", "TERM", "Extra terms for linear models, such as I(age**2) age:sex."),
    Flag("treated", "", "one", "LABEL", "The treatment's label for the treated arm."),
    Flag("control", "", "one", "LABEL", "The label of the arm to compare with."),
    Flag("missing", "", "one", "RULE", "For gaps in covariates: indicator, drop or error."),
    Flag("clusters", "", "one", "COLUMN", "The column that groups dependent rows."),
    Flag("sampling_weights", "", "one", "COLUMN", "The column of survey weights."),
    Flag("dag", "", "one", "GRAPH", "A variable that holds a cw.DAG, or a graph in quotes."),
    Flag("seed", "", "one", "NUMBER", "Decides folds, ties and inner models; 0 by default."),
    Flag("blind", "", "nothing", "", "Hide all that depends on the outcome until you reveal it."),
)
SPELLINGS = {s: f for f in FLAGS for s in (f"--{f.name}", f.long, f.short) if s}

_QUOTED = r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'"""
# A quote opens only where a value can start, so that the column driver's_age needs none.
_WORD = re.compile(rf"(?:(?<![^\s=,\[(])(?:{_QUOTED})|(?<==)\[(?:{_QUOTED}|[^]['\"])*]|\S)+")
_ITEM = re.compile(rf"\s*({_QUOTED}|[^,]+)")
_OPTION = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)
_FLAG = re.compile(r"--?[A-Za-z]")


@dataclass(frozen=True)
class Word:
    raw: str

    @property
    def quoted(self) -> bool:
        return re.fullmatch(_QUOTED, self.raw) is not None

    @property
    def text(self) -> str:
        if not self.quoted:
            return self.raw
        escapes = {"n": "\n", "t": "\t", "r": "\r"}
        return re.sub(r"""\\([ntr\\"'])""", lambda m: escapes.get(m[1], m[1]), self.raw[1:-1])

    def items(self) -> list[Word]:
        """The words of `a,b` or `["a", "b"]`."""
        inner = self.raw[1:-1] if self.raw[:1] + self.raw[-1:] in ("[]", "()") else self.raw
        return [Word(item.strip()) for item in _ITEM.findall(inner) if item.strip()]


@dataclass
class Command:
    data: Word | None = None
    flags: dict[str, list[Word]] = field(default_factory=dict)
    options: dict[str, Word] = field(default_factory=dict)
    open_flag: Flag | None = None  # the flag that a further word would belong to

    def one(self, name: str) -> Word | None:
        return next(iter(self.flags.get(name, ())), None)


def words(line: str) -> list[Word]:
    """The line's words, up to any comment."""
    if len(line) > MAX_LINE:
        raise SpecificationError(
            f"The line is over {MAX_LINE:,} characters. Put the names in a list, as in -x $names."
        )
    found = [Word(raw) for raw in _WORD.findall(line)]
    return found[: found.index(Word("#"))] if Word("#") in found else found


def parse(line: str, *, finished: bool = True) -> Command:
    """A line that is not `finished` may still lack the value of its last flag."""
    command = Command()
    for word in words(line):
        if word.raw[0] in "\"'" and word.raw[0] not in word.raw[1:]:
            raise SpecificationError(f"The quote before {word.raw[1:]!r} is never closed.")
        option = _OPTION.fullmatch(word.raw)
        if _FLAG.match(word.raw):
            spelling, equals, value = word.raw.partition("=")
            _open(command, _flag(spelling))
            if equals:
                _add(command, Word(value))
        elif option and not (command.open_flag and command.open_flag.takes == "one"):
            _set(command, option[1], Word(option[2]))
        else:
            _add(command, word)
    if finished:
        _close(command)
    return command


def _flag(spelling: str) -> Flag:
    if spelling in SPELLINGS:
        return SPELLINGS[spelling]
    hint = did_you_mean(spelling, [flag.long for flag in FLAGS]) or " %causal? lists the flags."
    raise SpecificationError(f"There is no flag {spelling!r}.{hint}")


def _open(command: Command, flag: Flag) -> None:
    _close(command)
    if flag.name in command.flags and flag.takes != "many":
        raise SpecificationError(f"{flag.long} is given twice. Keep one.")
    command.flags.setdefault(flag.name, [])
    command.open_flag = None if flag.takes == "nothing" else flag


def _close(command: Command) -> None:
    flag, command.open_flag = command.open_flag, None
    if flag and flag.takes == "one":
        raise SpecificationError(f"{flag.short or flag.long} needs a {flag.value} after it.")


def _add(command: Command, word: Word) -> None:
    if flag := command.open_flag:
        command.flags[flag.name].append(word)
        command.open_flag = flag if flag.takes == "many" else None
    elif command.data is None:
        command.data = word
    else:
        raise SpecificationError(
            f"{word.text!r} belongs to no flag. Put a name that has spaces in quotes, "
            "covariates after -x, and a method's options as name=value."
        )


def _set(command: Command, name: str, value: Word) -> None:
    """A method's option, or a flag written as messages write it, such as treated=yes."""
    if (flag := SPELLINGS.get(f"--{name}")) and flag.takes != "nothing":
        _open(command, flag)
        for word in value.items() if flag.takes == "many" else [value]:
            _add(command, word)
    elif name in command.options:
        raise SpecificationError(f"The option {name} is given twice. Keep one.")
    else:
        command.options[name] = value
    _close(command)
