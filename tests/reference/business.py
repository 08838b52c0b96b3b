"""Seeded random files with formulas, patterns, times, lists and scores, and records on their edges."""

import random

from tests.reference.generate import CALLS, CLASSES, FUNCTIONS

TYPES = {
    "p": "NUMBER",
    "q": "NUMBER FROM -10 TO 200",
    "r": "NUMBER FROM 0",
    "n": "INTEGER FROM 0 TO 4",
    "born": "DATE",
    "start": "DATE FROM 2020-01-01 TO 2030-12-31",
    "quoted": "DATETIME",
    "paid": "DATETIME",
    "opens": "TIME",
    "code": "TEXT",
    "home": "TEXT",
    "grade": "{low < mid < high}",
    "wanted": "{low < mid < high}",
    "member": "{true, false}",
}
# Sums and products of these land on the thresholds and on rounding steps, where floats miss them.
VALUES = {
    "p": [-2.7, -0.25, 0, 0.1, 0.2, 0.3, 0.35, 1.005, 1.1, 2.5, 3, 50.1, 100.3],
    "q": [-1.5, -0.1, 0, 0.1, 0.15, 0.2, 0.3, 0.7, 1, 3, 50.2, 100.3],
    "r": [0, 0.05, 0.1, 0.2, 0.3, 0.5, 1, 1.15, 2.5, 3, 50.1],
    "n": [0, 1, 2, 3, 4],
    "born": ["1969-12-31", "2000-01-31", "2004-02-29", "2004-03-01", "2025-02-28", "2026-03-31"],
    "start": ["2020-02-29", "2025-02-28", "2025-03-01", "2026-01-31", "2026-02-28", "2026-03-01"],
    "quoted": [
        "2025-03-01T00:00",
        "2026-02-28T23:59:59",
        "2026-03-01T04:59:59",
        "2026-03-01T09:30",
        "1969-12-31T23:30",
    ],
    "paid": [
        "2026-03-01T05:00",
        "2026-03-01T09:30",
        "2026-03-01T10:29:59",
        "2026-03-02T09:30",
        "2026-04-01T09:29",
    ],
    "opens": ["00:00", "04:59:59", "05:00", "09:30", "23:59:59"],
    "code": ["E1 6AN", "e1", "E14 5AB", "B8 2an", " BE1 ", "SK", "50%_x", "Žilina"],
    "home": ["SK", "sk ", "CZ", "e1", "žilina"],
    "grade": ["low", "mid", "high"],
    "wanted": ["low", "mid", "high"],
    "member": ["true", "false"],
}
THRESHOLDS = ["0", "0.1", "0.3", "30%", "0.5", "1", "1.01", "3", "-0.3", "limit"]
ORDER = ["<", "<=", ">", ">=", "=", "!="]
TESTS = [
    *(
        f"{unit}(born, start) {{op}} {count}"
        for unit, count in [("years", 21), ("months", 252), ("days", 0), ("months", -1)]
    ),
    "years(born, quoted) {op} 21",
    "months(quoted, paid) {op} 1",
    "days(quoted, paid) {op} 1",
    "hours(quoted, paid) {op} 1",
    "hours(start, paid) {op} 5",
    "minutes(quoted, paid) {op} 59",
    "minutes(opens, time(paid)) {op} 270",
    "year(born) {op} 2004",
    "month(start + n) {op} 3",
    "weekday(born) {op} 7",
    "weekday(quoted) {op} 6",
    "hour(quoted) {op} 5",
    "hour(opens) {op} 5",
    "born + 1 {op} start",
    "max(born, start) {op} 2026-03-01",
    "quoted {op} paid",
    "quoted {op} 2026-03-01T09:30",
    "opens {op} 05:00",
    "grade {op} wanted",
    "n {op} 2",
    "code {equal} home",
    "home {equal} ours",
    "code IN zones",
    "code STARTS WITH zones",
    'code NOT STARTS WITH "e1 "',
    'code ENDS WITH {{AN, "_x"}}',
    'code CONTAINS "%"',
    "home CONTAINS ŽIL",
    "member",
]


def business_text(seed, policy=None):
    """A valid file that decides `y` last, by `policy` or a random one. OUTPUT lists every result."""
    return _Writer(random.Random(seed)).text(policy)


def business_records(file, seed, count, blanks=True):
    """Without `blanks`, only an OPTIONAL input has any, so each record lies in the declared domains."""
    rng = random.Random(seed)
    return [
        {
            name: None
            if (blanks or each.domain.optional) and rng.random() < 0.06
            else rng.choice(VALUES[name])
            for name, each in file.inputs.items()
        }
        for _ in range(count)
    ]


class _Writer:
    def __init__(self, rng):
        self.rng = rng
        self.numbers = ["p", "q", "r", "p", "q", "n"]  # what a formula may name
        self.tests = rng.sample(TESTS, 4)
        self.outputs = []

    def text(self, policy):
        rng = self.rng
        lines = ["LET limit = 0.1 + 0.2", "LET zones = {E1, B8}", 'LET ours = "SK"']
        lines += [f"LET k = {self.formula(2)}", f"LET odd = {self.condition(2)}"]
        self.numbers.append("k")
        self.tests += ["odd", "odd IS MISSING"]
        self.outputs += ["k", "odd"]
        for earlier in rng.sample([self.amount, self.flags, self.card, self.due], 2):
            lines += earlier()
        policy = policy or rng.choice(
            ["ORDER", "ORDER", "CLASS", "UNIQUE", "TREE", "VOTE", "ALL", "SUM", "MIN", "MAX"]
        )
        if policy in ("SUM", "MIN", "MAX"):
            lines += self.amount("y", policy)
        else:
            lines += self.decision("y", "{a, b, c}", policy, lambda: rng.choice(CLASSES))
        body = "\n".join([*lines, f"OUTPUT {', '.join(self.outputs)}"])
        words = set(body.replace("(", " ").replace(")", " ").replace(",", " ").split())
        inputs = [
            f"INPUT {name}: {TYPES[name]}{rng.choice(['', ' OPTIONAL'])}" for name in TYPES if name in words
        ]
        return "\n".join([*inputs, body, ""])

    def formula(self, depth):
        rng = self.rng
        if not depth or rng.random() < 0.15:
            return rng.choice(self.numbers)
        template = CALLS[rng.choice([*FUNCTIONS, "+", "-", "-", "*"])]
        arguments = [
            self.formula(depth - 1),
            rng.choice([self.formula(depth - 1)] * 2 + ["0.1", "3", "10%", "limit"]),
        ]
        if "amount" in arguments[0] or "flags" in arguments[0]:  # coalesce may not hide a withheld decision
            template = template.replace("coalesce", "min")
        return template.format(*arguments)

    def condition(self, depth):
        rng, roll = self.rng, self.rng.random()
        if depth and roll < 0.4:
            first, joint = self.condition(depth - 1), rng.choice(["AND", "AND", "OR"])
            return f"({first} {joint} {self.condition(depth - 1)})"
        if depth and roll < 0.47:
            return f"NOT {self.condition(depth - 1)}"
        if rng.random() < 0.55:
            return rng.choice(self.tests).format(op=rng.choice(ORDER), equal=rng.choice(["=", "!="]))
        right = rng.choice([rng.choice(THRESHOLDS), rng.choice(THRESHOLDS), self.formula(1)])
        return f"{self.formula(rng.randint(0, 2))} {rng.choice(ORDER)} {right}"

    def decision(self, name, domain, policy, value):
        rng = self.rng

        def conclusion():
            return f"{name} = {value()}" + rng.choice(["", f' BECAUSE "{rng.choice("uvw")}"'])

        lines = [f"DECIDE {name}: {domain} BY {policy}"]
        if rng.random() < 0.15:
            lines.append(f"  OVERRIDE IF {self.condition(1)} THEN {conclusion()}")
        lines += [f"  IF {self.condition(2)} THEN {conclusion()}" for _ in range(rng.randint(1, 3))]
        if rng.random() < 0.25:
            lines += [
                f'  IF {self.condition(0)} BECAUSE "block":',
                f"    IF {self.condition(0)} THEN {conclusion()}",
            ]
            lines += [f"    ELSE {conclusion()}"]
        if rng.random() < 0.7:
            is_total = policy in ("SUM", "MIN", "MAX")
            lines.append(f"  {rng.choice(['DEFAULT'] + ['ALWAYS'] * is_total)} {conclusion()}")
        self.outputs += [name] + [f"{name}.reasons"] * (rng.random() < 0.4)
        return lines

    def amount(self, name="amount", policy=None):
        rng = self.rng
        policy = policy or rng.choice(["ORDER", "UNIQUE", "SUM", "SUM", "MIN", "MAX"])
        lines = self.decision(
            name, "NUMBER", policy, lambda: rng.choice(["0.1", "20%", "limit", self.formula(1)])
        )
        self.numbers += [name, name]
        return lines

    def due(self):
        values = ["start + 30", "born", "2026-03-01", "min(born, start) - n"]
        lines = self.decision(
            "due", "DATE", self.rng.choice(["ORDER", "MIN", "MAX"]), lambda: self.rng.choice(values)
        )
        self.tests += ["due {op} 2026-03-01", "days(due, start) {op} 0"]
        return lines

    def flags(self):
        lines = self.decision("flags", "{a, b, c}", "ALL", lambda: self.rng.choice(CLASSES))
        self.tests += ["flags HAS a", "flags HAS b", "count(flags) {op} 2", "flags IS MISSING"]
        self.numbers.append("count(flags)")
        return lines

    def card(self):
        rng = self.rng
        scale = rng.choice(["", "SCALE 600 AT 50 DOUBLING 20", "SCALE 520 AT 4 DOUBLING 10"])
        lines = [
            f"DECIDE risk: {{good, bad}} BY POINTS {scale}",
            f"  ALWAYS risk = good WEIGHT {480 if scale else 0}",
        ]
        for test in rng.sample(["n = 0", "n >= 3", "n < 2", "grade > low", "member", "q < 0.3", "q >= 3"], 4):
            ending = rng.choice(["", f' BECAUSE "About {test.split()[0]}"'])
            label, weight = rng.choice(["good", "bad"]), rng.choice([7.5, 10, 20])
            lines.append(f"  IF {test} THEN risk = {label} WEIGHT {weight}{ending}")
        self.tests += [
            "risk {equal} good",
            f"risk.points {{op}} {500 if scale else 10}",
            "risk.bad {op} 50%",
            "risk.good {op} 0.7",
        ]
        self.outputs += ["risk", "risk.points", "risk.bad", "risk.reasons"]
        return lines
