"""The error for what another format cannot keep exactly."""

from kb.model import Decision, Input, KbError, Let, NamedModel, Rule, RuleFile


def refusal(statement: Input | Let | NamedModel | Decision | Rule, reason: str) -> KbError:
    """Names the statement and its line."""
    if isinstance(statement, Rule):
        what = "this rule" if statement.name is None else f"rule {statement.name!r}"
    else:
        keyword = {Input: "INPUT", Let: "LET", NamedModel: "MODEL", Decision: "DECIDE"}[type(statement)]
        what = f"{keyword} {statement.name!r}"
    place = f"line {statement.source.line}: " if statement.source.line else ""
    return KbError(f"{place}cannot export {what}: {reason}")


def refuse_models(file: RuleFile, needed: set[str], target: str) -> None:
    for each in file.models.values():
        if each.name in needed:
            raise refusal(
                each, f"a scoring model does not run in {target}; `kb learn --mimic` turns one into rules"
            )


def in_file(name: object, error: KbError) -> KbError:
    """The same error, placed as FILE:LINE."""
    text = str(error)
    return KbError(f"{name}:{text.removeprefix('line ')}" if text.startswith("line ") else f"{name}: {text}")
