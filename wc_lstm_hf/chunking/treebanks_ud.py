"""Prepositional phrases from a dependency tree: a preposition through the end of its object, postposition included.

The Chinese treebanks attach a preposition in four ways, and `_object_end` has a branch for each.
"""

from collections.abc import Sequence
from typing import NamedTuple

from ..models.pp_columns import PHRASE, POSTPOSITIONS, PREPOSITIONS, fold, word_set
from ..models.schemes import Span

# GSD calls these adpositions, but they only ever join clauses.
CONJUNCTIONS = word_set(
    "如果 若 若是 假如 假使 要是 虽 虽然 虽则 尽管 即使 即便 就算 纵使 无论 不论 不管 不但 不仅 不单 不只 "
    "只要 只有 唯有 一旦 除非 既然 既是 之所以"
)
# Prepositions that GSD often parses as verbs, and those that it parses as the suffix of a verb.
COVERBS = word_set("在 于 由 以 从 自 随 对 向 除 替 沿 按 依 据 经 通过 透过 经过 凭借")
VERB_SUFFIXES = word_set("于 在 自 向 往")
OBJECTS = ("obj", "dobj", "ccomp", "xcomp")
NOT_ADVERBIAL = ("nsubj", "obj", "dobj", "root", "conj")
CLOSING = frozenset(')]》〉」』”】"')


class Node(NamedTuple):
    word: str
    pos: str  # universal
    head: int  # counted from 0, and -1 for the root
    relation: str


def dependency_phrases(nodes: Sequence[Node]) -> tuple[Span, ...]:
    tree = _Tree([node._replace(word=fold(node.word)) for node in nodes])
    ends = ((start, tree.tidied(start, _object_end(tree, start))) for start in range(len(nodes)))
    return tuple(Span(start, end, PHRASE) for start, end in ends if end > start + 1)


class _Tree:
    def __init__(self, nodes: list[Node]) -> None:
        self.nodes = nodes
        self.children: list[list[int]] = [[] for _ in range(len(nodes) + 1)]  # the root's parent is last
        for position, node in enumerate(nodes):
            self.children[node.head].append(position)
        self.ends = list(range(1, len(nodes) + 2))  # where each word's subtree ends
        top_down = list(self.children[-1])
        for position in top_down:
            top_down.extend(self.children[position])
        if len(top_down) < len(nodes):
            raise ValueError("the heads of this sentence form a circle, not a tree")
        for position in reversed(top_down):
            head = nodes[position].head
            self.ends[head] = max(self.ends[head], self.ends[position])

    def dependents(self, head: int, relations: tuple[str, ...], start: int, end: int | None = None) -> list[int]:
        """The children of `head` that lie after `start` and before `end`, with one of `relations`."""
        inside = range(start + 1, end or len(self.nodes))
        return [i for i in self.children[head] if i in inside and self.nodes[i].relation.split(":")[0] in relations]

    def tidied(self, start: int, end: int) -> int:
        """Take in a postposition that hangs from a verb. Leave out punctuation and 的, which hang from the object."""
        if start < end < len(self.nodes) and self.nodes[end].word in POSTPOSITIONS:
            end += self.nodes[end].pos == "ADP" and self.nodes[end].head < end
        while end > start and (last := self.nodes[end - 1]).word not in CLOSING:
            if last.pos != "PUNCT" and last.word not in ("的", "之"):
                break
            end -= 1
        return end


def _object_end(tree: _Tree, start: int) -> int:
    """Where the object of the word at `start` ends, or 0 if the word is no preposition."""
    word, pos, head, relation = tree.nodes[start]
    pair = "".join(node.word for node in tree.nodes[start : start + 2])
    if word in CONJUNCTIONS or pair in ("因此", "在于"):  # GSD splits these two words
        return 0

    # A dependent of its object: 在 [控制器 中]. UD version 1 has `det` inside a noun phrase and `aux:caus` for 把.
    marks_case = relation == "case" and (pos in ("ADP", "CCONJ", "SCONJ", "VERB") or word in ("对", "将", "把"))
    # Before a clause it is a `mark`: 用 于 [获取 指令]. But 以 then means "so as to", and a comma ends 在 于.
    marks_clause = relation == "mark" and pos == "ADP" and word in PREPOSITIONS - {"以"} and pair[-1] not in ",:"
    if head > start and (marks_case or marks_clause or (relation == "det" and pos == "ADP")):
        if relation == "det" or tree.nodes[head].relation.split(":")[0] in NOT_ADVERBIAL:
            # 对 [少年] 的 爱慕, where GSD hangs 对 from the noun that the phrase modifies
            linkers = [i for i in range(start + 2, head) if tree.nodes[i].word in ("的", "之")]
            if linkers:
                return linkers[-1]
        return tree.ends[head]

    # An auxiliary, with the object as an argument of the main verb: 被 [皇帝] 升为, 把 [书] 放下
    if head > start and word in ("被", "把", "将") and relation.startswith("aux"):
        arguments = tree.dependents(head, ("nsubj", "obl", "obj", "dobj"), start, head)
        return min(tree.ends[arguments[0]], head) if arguments else 0

    # The suffix of a verb that has the object: 位 于 [北部]
    if word in VERB_SUFFIXES and relation == "mark" and 0 <= head < start and tree.nodes[head].pos in ("VERB", "ADJ"):
        objects = tree.dependents(head, OBJECTS, start)
        return tree.ends[objects[0]] if objects else 0

    # The head of its object: 在 [北印度洋] 产生, or of a clause whose subject is its object: 由 [教廷] 控制
    objects = tree.dependents(start, OBJECTS, start)
    if objects and (pos == "ADP" or (pos == "VERB" and word in COVERBS)):
        subjects = tree.dependents(objects[0], ("nsubj", "csubj"), start, objects[0])
        if word in ("由", "以") and subjects:
            return tree.ends[subjects[0]]
        if pos == "ADP" or (head > start and relation not in ("nsubj", "csubj")):  # else a main verb: 他在北京
            return tree.ends[objects[0]]
    return 0
