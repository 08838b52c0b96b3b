"""A learner's working, as `kb learn --steps` shows it.

A learner claims the `recorder`, if there is one, and hands its figures to its own `steps` module. That makes
them into sentences and tables (`parts`), which `layout` sets as text or HTML. Without a recorder, none of
this runs.
"""
