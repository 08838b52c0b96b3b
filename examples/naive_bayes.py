"""A textbook's naive Bayes, in Slovak: will this customer buy a computer (kúpi počítač)?"""

from pathlib import Path

import kb

table = kb.read_table(Path(__file__).with_name("pocitac.csv"))
model = kb.learn(table, target="kúpi počítač", method="bayes", smoothing=0)

customer = {"vek": "<=30", "príjem": "stredný", "študent": "áno", "kreditné hodnotenie": "priemerné"}
print(model.explain(customer))
