"""Prints credit.csv: synthetic loans, of which a made-up risk model with chance lets some go bad."""

import csv
import math
import random
import sys

rng = random.Random(11)
out = csv.writer(sys.stdout, lineterminator="\n")
out.writerow(["age", "sex", "income", "card_use", "late_payments", "housing", "risk"])
for _ in range(3000):
    age = min(18 + int(rng.gammavariate(3, 7)), 80)
    income = int(round(rng.lognormvariate(7.7, 0.45), -1))
    card_use = int(100 * rng.betavariate(1.2, 2))
    late = rng.choices(range(5), [66, 17, 9, 5, 3])[0]
    housing = rng.choices(["own", "rent", "family"], [age - 15, 22, 6])[0]
    log_odds = -4 + 0.75 * late + 0.028 * card_use - 1.3 * math.log(income / 2200) - 0.02 * (age - 40)
    bad = rng.random() < 1 / (1 + math.exp(0.5 * (housing == "own") - log_odds))
    out.writerow([age, rng.choice("FM"), income, f"{card_use}%", late, housing, "bad" if bad else "good"])
