import itertools
import math
import runpy

import networkx as nx
import numpy as np
import pandas as pd
import pyagrum
import pytest
from scipy.stats import entropy

import kb
from kb.scoring.bif import bif_text, parse_bif, read_bif
from tests.scoring.samples import EXAMPLES, mixed

LUNGS = (EXAMPLES / "lung_cancer.bif").read_text()


def joint(model):
    """Every combination of states, with its probability."""
    nodes, states = model.parameters.nodes, model.states
    rows = {
        n: dict(zip(itertools.product(*map(states.get, e.parents)), e.table, strict=True))
        for n, e in nodes.items()
    }
    for case in (dict(zip(states, each, strict=True)) for each in itertools.product(*states.values())):
        parts = (rows[n][tuple(map(case.get, e.parents))][states[n].index(case[n])] for n, e in nodes.items())
        yield {**case, "p": math.prod(parts)}


def assert_matches_enumeration(path):
    everything = pd.DataFrame(joint(read_bif(path)))
    names, random = list(everything)[:-1], np.random.default_rng(0)
    for target in names:
        cases = everything.sample(25, weights="p", replace=True, random_state=0)[names]
        cases = cases.mask(random.random(cases.shape) < random.random((25, 1))).drop(columns=target)
        found = read_bif(path, target).predict_proba(cases)
        for (_, case), (_, shares) in zip(cases.iterrows(), found.iterrows(), strict=True):
            known = case.dropna()
            sums = (
                everything[(everything[known.index].to_numpy() == known.to_numpy()).all(axis=1)]
                .groupby(target)
                .p.sum()
            )
            assert np.allclose(shares[sums.index], sums / sums.sum(), rtol=0, atol=1e-12)


def test_asia_matches_enumeration(shared):
    assert_matches_enumeration(shared / "networks" / "asia.bif")
    assert read_bif(shared / "networks" / "asia.bif").decide({}).shares[0] == pytest.approx(
        0.4359706, abs=1e-12
    )


def test_the_example_network(capsys):
    assert_matches_enumeration(EXAMPLES / "lung_cancer.bif")
    model = parse_bif(LUNGS)
    cases = pd.DataFrame(itertools.product(["yes", "no"], repeat=2), columns=["FamilyHistory", "Smoker"])
    assert [model.decide(each).shares[0] for each in cases.to_dict("records")] == pytest.approx(
        [0.8, 0.5, 0.7, 0.1]
    )
    assert model.posteriors({"LungCancer": "yes"})["Smoker"]["yes"] == pytest.approx(0.3 * 0.71 / 0.311)
    picture = model.draw().pipe("svg").decode()
    assert picture.count('class="edge"') == 6 and ">0.800<" in picture
    runpy.run_path(str(EXAMPLES / "bayesian_network.py"))
    assert "all but Smoker = yes        0.802" in capsys.readouterr().out


@pytest.mark.parametrize("name", ["alarm", "insurance"])
def test_larger_networks_match_pyagrum(shared, name):
    path = shared / "networks" / f"{name}.bif"
    model, theirs = read_bif(path), pyagrum.loadBN(str(path))
    pyagrum.initRandom(1)
    for _, row in pyagrum.generateSample(theirs, 3, with_labels=True)[0].iterrows():
        evidence = dict(sorted(row.items())[::3])
        inference = pyagrum.LazyPropagation(theirs)
        inference.setEvidence(evidence)
        for node, shares in model.posteriors(evidence).items():
            assert np.allclose(list(shares.values()), inference.posterior(node).toarray(), atol=1e-5)


def test_every_published_network_survives_writing_and_reading(shared):
    for path in (shared / "networks").glob("*.bif"):
        model = read_bif(path)
        assert str(parse_bif(bif_text(model))) == str(model)


def test_impossible_evidence_is_flagged(shared):
    model, evidence = read_bif(shared / "networks" / "asia.bif"), {"lung": "yes", "either": "no"}
    assert model.decide(evidence).notes == ("the model gives these values a probability of 0",)
    assert sum(model.decide(evidence).shares) == pytest.approx(1)
    with pytest.raises(kb.DataError, match="probability of 0"):
        model.posteriors(evidence)


def test_a_learned_network_survives_bif_and_another_program_reads_it(tmp_path):
    model = kb.learn(mixed(), "y", "bayesnet")
    (tmp_path / "m.bif").write_text(bif_text(model))
    table = mixed(seed=1)
    assert np.array_equal(read_bif(tmp_path / "m.bif").probabilities(table), model.probabilities(table))
    network = pyagrum.loadBN(str(tmp_path / "m.bif"))  # before pyAgrum 3.3, a posterior dies with it
    theirs = pyagrum.getPosterior(network, target="y", evs={"soil": "clay"})
    assert np.allclose(theirs.toarray(), model.decide({"soil": "clay"}).shares, atol=1e-6)
    slovak = kb.learn(kb.read_table(EXAMPLES / "pocitac.csv"), "kúpi počítač", "bayesnet")
    assert parse_bif(bif_text(slovak)).parameters == slovak.parameters


def test_bif_from_the_command_line(cli, tmp_path):
    path = tmp_path / "lungs.model.json"
    assert cli("import", EXAMPLES / "lung_cancer.bif", "-o", path).code == 0
    assert (
        "LungCancer = yes, probability 0.800" in cli("explain", path, "FamilyHistory=yes", "Smoker=yes").out
    )
    assert parse_bif(cli("export", path, "--to", "bif").out).parameters == parse_bif(LUNGS).parameters
    assert cli("draw", path, "-o", tmp_path / "lungs.svg").code == 0


def test_what_bif_cannot_hold_is_refused():
    table = pd.DataFrame({"x": ['5" pipe', "rod"], "y": ["a", "b"]})
    for options, message in (
        ({"method": "bayes"}, "only a Bayesian network"),
        ({"method": "bayesnet", "costs": {"a": {"b": 2}}}, "costs"),
    ):
        with pytest.raises(kb.OptionError, match=message):
            bif_text(kb.learn(table, "y", **options))


def test_any_spelling_survives_bif_and_another_program_reads_it(tmp_path):
    words = ["dark red", "dark_red", '5" pipe', "<5", ">5", "1.5", "7", "áno", "温", "度", "table", "a%20b"]
    model = kb.learn(pd.DataFrame({"1 x": words * 3, "type": ["a b", "c"] * 18}), "type", "bayesnet")
    (tmp_path / "m.bif").write_text(bif_text(model))
    back, theirs = read_bif(tmp_path / "m.bif"), pyagrum.loadBN(str(tmp_path / "m.bif"))
    assert (back.parameters, back.states) == (model.parameters, model.states)
    assert {"dark_red_2", "dark_red", "lt5", "gt5", "_1.5", "7", "ano"} < set(
        theirs.variable("_1_x").labels()
    )


def test_the_older_spelling_of_bif():
    model = parse_bif("""network "Dog" { property "a; b" ; } /* a comment */
        variable "family-out" { type discrete[2] { "true" "false" }; property "position = (112, 69)" ; }
        variable "light-on" { type discrete[2] { "true" "false" }; }
        probability ( "light-on" "family-out" ) { table 0.6 0.05 0.4 0.95 ; }
        probability ( "family-out" ) { default 0.15 0.85 ; }""")
    assert model.decide({"family-out": True})[:2] == (True, pytest.approx(0.6))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("(yes, no) 0.5, 0.5;", "", r"<text>:24:15: the table of 'LungCancer' has no row for \(yes, no\)"),
        ("(yes, no) 0.5, 0.5;", "(yes, yes) 0.5, 0.5;", "has a row already"),
        ("(yes, no) 0.5, 0.5;", "(yes, noo) 0.5, 0.5;", "unknown state 'noo'; did you mean 'no'"),
        ("0.5, 0.5", "0,5, 0,5", "expected 2 probabilities"),
        ("0.5, 0.5", "0.5, half", "'half' is not a number"),
        ("0.5, 0.5", "0.5, 0.6", "does not sum to 1"),
        ("Emphysema | Smoker", "Emphysema | Smokr", "did you mean 'Smoker'"),
        ("Emphysema | Smoker", "Emphysema | Dyspnea", "cycle"),
        ("[ 2 ]", "[ 3 ]", "has 2 states, not 3"),
        ("variable Smoker", "variable Dyspnea", "declared twice"),
        ("discrete", "continuous", ":6:8: 'continuous' is not BIF here"),
        (LUNGS, "", "declares no variable"),
        (LUNGS[-30:], "", "ends too soon"),
    ],
    ids=range(13),
)
def test_faults_in_bif_are_named(old, new, message):
    with pytest.raises(kb.KbError, match=message):
        parse_bif(LUNGS.replace(old, new))


def sampled(rows=4000):
    return (
        pd.DataFrame(joint(parse_bif(LUNGS)))
        .sample(rows, weights="p", replace=True, random_state=0)
        .iloc[:, :-1]
    )


def links(model):
    return {
        frozenset([parent, name]) for name, node in model.parameters.nodes.items() for parent in node.parents
    }


def test_search_finds_the_links_that_made_the_data():
    table = sampled()
    found, true = (
        links(kb.learn(table, "LungCancer", "bayesnet", structure="search")),
        links(parse_bif(LUNGS)),
    )
    assert true <= found and len(found - true) <= 1  # a greedy climb may stop one arrow short of the best
    counted = table.value_counts().reset_index()
    weighed = kb.learn(counted, "LungCancer", "bayesnet", structure="search", counts="count")
    assert links(weighed) == found


def test_tan_links_inputs_that_depend_on_each_other():
    table = pd.DataFrame(np.random.default_rng(0).integers(0, 2, (400, 3)), columns=list("abc"))
    table["y"] = table.a ^ table.b
    model = kb.learn(table, "y", "bayesnet")
    assert frozenset("ab") in links(model) and (model.predict(table) == table.y).all()


@pytest.mark.parametrize("seed", range(3))
def test_tan_finds_the_forest_of_most_gain(seed):
    rng = np.random.default_rng(seed)
    shared = rng.integers(6, size=(2, 400))
    table = pd.DataFrame(
        {
            f"c{n}": np.where(rng.random(400) < n / 8, shared[n % 2], rng.integers(6, size=400)) % (6 - n % 5)
            for n in range(8)
        }
    )
    table = ("v" + table.astype(str)).mask(rng.random(table.shape) < 0.1)
    table["y"], table["n"] = rng.choice(list("pqr"), 400), rng.uniform(1, 2, 400) if seed else 1

    def gain(a, b):
        total = 0
        for _, rows in table.dropna(subset=[a, b]).groupby("y"):
            counts = rows.pivot_table("n", a, b, "sum", fill_value=0).to_numpy()
            total += counts.sum() * (
                entropy(counts.sum(0)) + entropy(counts.sum(1)) - entropy(counts.ravel())
            )
            total -= (counts.shape[0] - 1) * (counts.shape[1] - 1)
        return total

    gains = [(a, b, gain(a, b)) for a, b in itertools.combinations(table.columns[:8], 2)]
    graph = nx.Graph([(a, b, {"weight": weight}) for a, b, weight in gains if weight > 0])
    found = {link for link in links(kb.learn(table, "y", "bayesnet", counts="n")) if "y" not in link}
    assert found and found == set(map(frozenset, nx.maximum_spanning_tree(graph).edges))


def test_given_edges_get_tables_of_counts():
    table = sampled(500)
    model = kb.learn(table, "LungCancer", "bayesnet", edges="smoker -> LungCancer -> Dyspnea", smoothing=0)
    expected = (table.LungCancer[table.Smoker == "yes"] == "yes").mean()
    assert model.explain({"Smoker": "yes"}).probabilities["yes"] == pytest.approx(expected)
    for edges, message in (
        ("Smokr -> Dyspnea", "did you mean"),
        ("Smoker -> Dyspnea -> Smoker", "cycle"),
        ("x", "PARENT"),
    ):
        with pytest.raises(kb.KbError, match=message):
            kb.learn(table, "LungCancer", "bayesnet", edges=edges)


def test_the_naive_structure_is_naive_bayes_even_with_hundreds_of_inputs():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.choice(list("pqrstuvw"), (40, 420))).add_prefix("c").assign(y=["a", "b"] * 20)
    net = kb.learn(table, "y", "bayesnet", structure="naive", smoothing=100)
    plain = kb.learn(table, "y", "bayes", smoothing=100)
    blanked = table[:5].mask(random.random((5, 421)) < 0.01)
    assert np.allclose(net.probabilities(blanked), plain.probabilities(blanked))


def test_a_network_too_dense_for_exact_inference_is_refused():
    pairs = list(itertools.combinations(range(30), 2))
    names = [*(f"r{n}" for n in range(30)), *(f"c{a}_{b}" for a, b in pairs)]
    text = "".join(f"variable {name} {{ type discrete [2] {{ p, q }}; }}" for name in names)
    text += "".join(f"probability (r{n}) {{ default 0.5, 0.5; }}" for n in range(30))
    text += "".join(f"probability (c{a}_{b} | r{a}, r{b}) {{ default 0.5, 0.5; }}" for a, b in pairs)
    with pytest.raises(kb.KbError, match="too densely connected"):
        parse_bif(text).decide(dict.fromkeys(names[30:], "p"))
