"""An export embeds its rule text, so that it can come back with its policies, names and counts.

The text is believed only if exporting it again gives the very model that it came with. After an edit in
another tool it does not, and the model is read like anyone else's.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import zip_longest
from xml.etree.ElementTree import Element

from kb.language.parser import parse_file
from kb.language.printer import print_file
from kb.model import NOWHERE, Block, Body, Decision, Input, KbError, RuleFile, Statement, Use
from kb.progress import log

REVISION = "2"  # of what the writers make of a file; it stands in each export
_RULE_TAGS = ("SimpleRule", "Node", "rule")  # of PMML and DMN


def rule_text(file: RuleFile) -> str:
    """The file without its comments, which were not written for whoever gets the export.

    What USE brought in is written out, so that the text stands alone.
    """
    statements = _as_one_file(file) if file.used else file.statements
    return print_file(RuleFile(tuple(map(_bare_statement, statements))))


def _as_one_file(file: RuleFile) -> Iterator[Statement]:
    """Each file may have gone without a DECIDE line or without INPUT lines. Together they cannot."""
    for statement in file.statements:
        if isinstance(statement, Decision):
            yield replace(statement, headed=True)
        elif isinstance(statement, Input) and not statement.declared:
            yield replace(statement, declared=True, domain=replace(statement.domain, optional=True))
        elif not isinstance(statement, Use):
            yield statement


def _bare_statement(statement: Statement) -> Statement:
    if isinstance(statement, Decision):
        return replace(statement, source=NOWHERE, body=_bare_body(statement.body))
    return replace(statement, source=NOWHERE)


def _bare_body(body: Body) -> Body:
    return tuple(
        replace(item, source=NOWHERE, body=_bare_body(item.body))
        if isinstance(item, Block)
        else replace(item, source=NOWHERE)
        for item in body
    )


def embedded_rules(
    root: Element,
    holder: Element | None,
    export: Callable[[RuleFile], Element],
    earlier_check: Callable[[RuleFile], bool] | None = None,
) -> RuleFile | None:
    """The rules whose text is in `holder`, if they export to `root`.

    An export of another REVISION never does, and has an `earlier_check` in place of that.
    """
    if holder is None:
        return None
    try:
        file = parse_file(holder.text or "")
        if earlier_check(file) if earlier_check else _alike(root, export(file)):
            return file
    except KbError:
        pass
    log.warning("The model was changed after its export, so the rule text inside it is ignored.")
    return None


def _alike(given: Element, exported: Element) -> bool:
    pairs = zip_longest(map(_outline, given.iter()), map(_outline, exported.iter()))
    return all(first == second for first, second in pairs)


def _outline(node: Element) -> object:
    """All of an element but its namespaces and what names a rule, since `line 7` moves when comments go."""
    ignored = ("id", "label") if node.tag in _RULE_TAGS else ()
    attributes = {
        name: value for name, value in node.items() if not name.startswith("xmlns") and name not in ignored
    }
    return node.tag.rpartition(":")[2], attributes, (node.text or "").strip(), len(node)
