"""Asks a SAT solver whether some input makes given claims hold, and runs the input that it finds.

`solver` asks the questions. An `encoding` turns one file into literals: its tests through `terms`, its
decisions through `policies` and its LETs through `arithmetic` and `texts`. The files of one solver share a
`pool` of `variables`, and all of it is built from the gates of one `circuit`. Where gates do not settle a
question, its `cone` goes to `z3_arithmetic`.
"""
