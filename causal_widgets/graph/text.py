"""Graphs from and to text, such as `a -> b -> c; u [hidden]`, and dagitty's syntax."""

from __future__ import annotations

from collections.abc import Iterable

from ..errors import GraphError, LimitError
from ..phrases import did_you_mean
from .graph import Edge, Graph, Name, require_size
from .tokens import HEADERS, OTHER_HEADERS, Token, spelt, syntax_error, tokenize

MOST_CHARACTERS = 1_000_000
MOST_NESTING = 20

_HIDDEN = ("hidden", "latent", "unobserved", "l", "u")
# dagitty keeps the question in the graph. Here the study asks it, so these marks say nothing.
_QUESTION = ("exposure", "outcome", "adjusted", "source", "target", "e", "o", "a")
_PAGE_SETTINGS = ("bb", "rankdir", "layout")


def parse(text: str) -> Graph:
    if len(text) > MOST_CHARACTERS:
        raise LimitError(
            f"The graph's text has {len(text):,} characters, and the limit is "
            f"{MOST_CHARACTERS:,}. Check that it is the graph, and not something else.",
            argument="dag",
        )
    return _Parser(text).graph()


def write(graph: Graph) -> str:
    """One statement on each line. Parsing it gives the same nodes, arrows and hidden marks."""
    alone = [n for n in graph.observed if not graph.parents[n] and not graph.children[n]]
    return "\n".join(
        [
            *(f"{spelt(tail)} -> {spelt(head)}" for tail, head in graph.edges),
            *(f"{spelt(node)} [hidden]" for node in graph.ordered(graph.hidden)),
            *map(spelt, alone),
        ]
    )


def write_dagitty(graph: Graph) -> str:
    names = {node: spelt(node, ascii_only=True) for node in graph.nodes}
    nodes = (names[node] + " [latent]" * (node in graph.hidden) for node in graph.nodes)
    edges = (f"{names[tail]} -> {names[head]}" for tail, head in graph.edges)
    return "\n".join(["dag {", *nodes, *edges, "}"])


class _Parser:
    """Recursive descent over `statement = term (arrow term)*`, `term = name | { statements }`."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.tokens = list(tokenize(text))
        self.at = 0
        self.nodes: dict[Name, None] = {}
        self.hidden: list[Name] = []
        self.edges: list[Edge] = []
        self.confounded: list[Edge] = []

    def graph(self) -> Graph:
        self.skip("\n")
        if self.header():
            self.block(depth=0)
            self.skip("\n", ";")
        else:
            self.statements(depth=0, spaces_separate=False)
        if self.token.kind != "end":
            raise self.unexpected("the end of the graph")
        self.add_common_causes()
        return Graph(self.edges, self.nodes, self.hidden)

    @property
    def token(self) -> Token:
        return self.tokens[self.at]

    def take(self) -> Token:
        self.at += 1
        return self.tokens[self.at - 1]

    def skip(self, *kinds: str) -> None:
        while self.token.kind in kinds:
            self.at += 1

    def next_is(self, kind: str) -> bool:
        """Whether this kind comes next, perhaps on a later line; if so, move on to it."""
        before = self.at
        self.skip("\n")
        if self.token.kind != kind:
            self.at = before
        return self.token.kind == kind

    def error(self, problem: str, token: Token | None = None) -> GraphError:
        return syntax_error(self.text, (token or self.token).start, problem)

    def unexpected(self, wanted: str) -> GraphError:
        ends = {"end": "the end of the text", "\n": "the end of the line"}
        found = ends.get(self.token.kind) or repr(str(self.token.value)[:40])
        return self.error(f"expected {wanted}, but found {found}.")

    def header(self) -> bool:
        """Step over `dag` or `digraph name`, if a brace follows."""
        first, before = self.token, self.at
        word = str(first.value).lower()
        if first.bare and word in (*HEADERS, *OTHER_HEADERS):
            self.at += 1
            self.at += self.token.kind == "name"
            if self.next_is("{"):
                if word in OTHER_HEADERS:
                    raise self.error(f"this is a {word}, and only a dag can be used.", first)
                return True
        self.at = before
        return False

    def block(self, depth: int) -> list[Name]:
        opening = self.take()
        if depth > MOST_NESTING:
            raise self.error(f"braces can be nested at most {MOST_NESTING} deep.", opening)
        names = self.statements(depth, spaces_separate=True)
        if self.token.kind != "}":
            raise self.error("this brace is never closed.", opening)
        self.take()
        return names

    def statements(self, depth: int, *, spaces_separate: bool) -> list[Name]:
        names: dict[Name, None] = {}
        while True:
            self.skip("\n", ";")
            if self.token.kind in ("end", "}"):
                return list(names)
            names.update(dict.fromkeys(self.statement(depth)))
            if self.token.kind == "," and depth:
                self.take()
            elif self.token.kind == ",":
                raise self.error(
                    "a comma could mean two things. Put ; between statements, or braces round "
                    "a group, as in {age sex} -> y."
                )
            elif self.token.kind in ("name", "{") and not spaces_separate:
                raise self.error(
                    "expected an arrow, a ; or a new line. Put a name with spaces in quotes, "
                    'as in "blood pressure".'
                )

    def statement(self, depth: int) -> list[Name]:
        if self.token.value in _PAGE_SETTINGS and self.tokens[self.at + 1].kind == "=":
            self.attribute()
            return []
        left = self.term(depth)
        names = list(left)
        if self.hiding_mark():
            self.hidden += left
        while self.next_is("arrow"):
            arrow = self.take().value
            self.skip("\n")
            right = self.term(depth)
            self.connect(left, arrow, right)
            if mark := self.hiding_mark():
                raise self.error(
                    "after an arrow it is not clear which node is hidden. Mark the node in a "
                    "statement of its own, as in u [hidden].",
                    mark,
                )
            names += right
            left = right
        return names

    def term(self, depth: int) -> list[Name]:
        if self.token.kind == "{":
            return self.block(depth + 1)
        if self.token.kind != "name":
            raise self.unexpected("a name")
        name = self.take().value
        self.nodes[name] = None
        require_size(len(self.nodes), 0)
        return [name]

    def connect(self, left: list[Name], arrow: Name, right: list[Name]) -> None:
        require_size(0, len(self.edges) + 2 * len(self.confounded) + len(left) * len(right))
        pairs = [(b, a) if arrow == "<-" else (a, b) for a in left for b in right]
        (self.confounded if arrow == "<->" else self.edges).extend(pairs)

    def hiding_mark(self) -> Token | None:
        """Read any `[...]`, and return its word for hidden if it has one."""
        if self.token.kind != "[":
            return None
        self.take()
        found = None
        while True:
            self.skip(",", ";", "\n")
            if self.token.kind == "]":
                self.take()
                return found
            key, has_value = self.attribute()
            word = str(key.value).lower()
            if word in _HIDDEN and not has_value:
                found = key
            elif word in _HIDDEN:
                raise self.error(f"write [{word}] with no value, or leave it out.", key)
            elif word == "selected":
                raise self.error("selection nodes are not supported. Remove the mark.", key)
            elif not has_value and word not in _QUESTION:
                hint = did_you_mean(word, (*_HIDDEN, *_QUESTION)) or " Use [hidden]."
                raise self.error(f"{word[:40]!r} is not a mark that a node can have.{hint}", key)

    def attribute(self) -> tuple[Token, bool]:
        """`key` or `key=value`. Values only say how dagitty draws, so they are dropped."""
        if self.token.kind != "name":
            raise self.unexpected("a mark such as hidden, or ]")
        key = self.take()
        if self.token.kind != "=":
            return key, False
        self.take()
        if self.token.kind != "name":
            raise self.unexpected("a value")
        self.take()
        return key, True

    def add_common_causes(self) -> None:
        """Each `a <-> b` becomes a hidden parent of both."""
        pairs = dict.fromkeys(tuple(sorted(pair, key=str)) for pair in self.confounded)
        require_size(len(self.nodes) + len(pairs), 0)
        for a, b in pairs:
            cause = unused_name(f"U({a}, {b})", self.nodes)
            self.nodes[cause] = None
            self.hidden.append(cause)
            self.edges += [(cause, a), (cause, b)]


def unused_name(wanted: str, taken: Iterable[Name]) -> str:
    spellings = set(map(str, taken))
    while wanted in spellings:
        wanted += "'"
    return wanted
