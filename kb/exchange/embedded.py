"""An export embeds its rule text, so that it can come back with its policies, names and counts.

The text is believed only if exporting it again gives the very model that it came with. After an edit in
another tool it does not, and the model is read like anyone else's.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from xml.etree.ElementTree import Element

from kb.language.parser import parse_file
from kb.language.printer import print_file
from kb.model import NOWHERE, Block, Body, Decision, Input, KbError, RuleFile, Statement, Use
from kb.progress import log

REVISION = "3"  # of what the writers make of a file; it stands in each export
# The writers can still make this one, when told not to be `current`. It repeats long tests, writes out every
# conflict, and lets a date leave the calendar. Its DMN has tables of any width, may break a hit policy, and
# overflows on a far date. Its PMML gives a card of whole points equal baselines, and leaves 24:00 on its day.
_PREVIOUS = "2"
_IGNORED = {  # attributes, by tag
    **dict.fromkeys(["SimpleRule", "Node", "rule"], ("id", "label")),
    "Application": ("version",),
    "definitions": ("exporterVersion",),
}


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
    revision: str | None,
    export: Callable[[RuleFile, bool], Element],
    earlier_check: Callable[[RuleFile], bool],
) -> RuleFile | None:
    """The rules whose text is in `holder`, if they export to `root`. `export` is told whether to be current.

    An export of an older revision never does, and has an `earlier_check` in place of that.
    """
    if holder is None:
        return None
    try:
        file = parse_file(holder.text or "")
        is_comparable = revision in (REVISION, _PREVIOUS)
        if alike(root, export(file, revision == REVISION)) if is_comparable else earlier_check(file):
            return file
    except KbError:
        pass
    log.warning("The model was changed after its export, so the rule text inside it is ignored.")
    return None


def alike(given: Element, exported: Element) -> bool:
    """But for namespaces, the revision and what names a rule, since `line 7` moves when comments go."""
    for first, second in zip(given.iter(), exported.iter(), strict=False):  # equal lengths make equal trees
        if len(first) != len(second) or first.tag != second.tag.rpartition(":")[2]:
            return False
        if first.text != second.text and (first.text or "").strip() != (second.text or "").strip():
            return False
        if first.attrib != second.attrib and _telling_attributes(first) != _telling_attributes(second):
            return False
    return True


def _telling_attributes(node: Element) -> dict[str, str]:
    ignored = _IGNORED.get(node.tag, ())
    return {name: text for name, text in node.items() if not name.startswith("xmlns") and name not in ignored}
