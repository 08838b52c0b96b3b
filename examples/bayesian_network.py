"""Posteriors from partial evidence in a small Bayesian network. Its figures are illustrative."""

from pathlib import Path

from kb.scoring.bif import read_bif

network = read_bif(Path(__file__).with_name("lung_cancer.bif"))

print(network.explain({"Smoker": "yes", "PositiveXRay": "yes"}))
print()
print("From effect to cause:", network.posteriors({"LungCancer": "yes"})["Smoker"])
