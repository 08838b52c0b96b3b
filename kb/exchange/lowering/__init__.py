"""Policies are lowered once, for all exports, to a small form over plain conditions.

`form` says what each part means. A writer prints the form and knows nothing of policies. A new policy
needs a case in `lower`. If no selection of `form` fits it, add one, and mypy lists the writers to extend.

JavaScript has loops and exact fractions, so it takes only plain conditions and `models` from here. Its
policies and its reading of records are written out in `javascript/runtime/`.
"""
