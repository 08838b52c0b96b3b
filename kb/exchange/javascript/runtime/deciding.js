// An outcome has the `rules` that are involved, and a `value` unless there is no decision.
// OVERRIDE comes first, then the decision's policy, and then DEFAULT.
function settle(decision, f, run) {
  let outcome = byOverrides(decision, f, run);
  if (!outcome) {
    outcome = decision.policy(decision, f) ?? byDefault(decision, f);
    const unknown = run.blanks.size ? decision.unknown?.find(({ when }) => when(f)) : undefined;
    if (unknown && decision.rules[unknown.rule] !== outcome.rules[0]) {
      outcome = withheld(decision.rules[unknown.rule], inputsBehind(unknown.needs, run));
    }
  }
  if (outcome.pending) outcome = decision.conclude(decision, outcome, f, run);
  if (decision.flag) {
    f[decision.flag] = outcome.blanks?.length ? undefined : "";
    if (outcome.blanks?.length) run.blanks.set(decision.flag, outcome.blanks);
  }
  return outcome;
}

const byRules = (rules, parts) => ({ rules, parts, pending: true });

const noDecision = (reason, rules, blanks) => ({ rules, blanks, note: `no decision: ${reason}` });

const inputsBehind = (names = [], run) => [...new Set(names.flatMap((name) => run.blanks.get(name) ?? []))];

function withheld(rule, inputs) {
  const shown = inputs.length > 6 ? [...inputs.slice(0, 5), `${inputs.length - 5} more`] : inputs;
  const names = [shown.slice(0, -1).join(", "), shown.at(-1)].filter(Boolean).join(" and ");
  const reason = `a blank in ${names} leaves ${rule.title} unknown (OPTIONAL would let it through)`;
  return noDecision(reason, [rule], inputs);
}

function byOverrides(decision, f, run) {
  const rule = decision.overrides?.find(({ mayHold }) => mayHold(f));
  if (!rule) return undefined;
  if (rule.when(f)) return byRules([rule]);
  return noDecision(`a blank leaves OVERRIDE ${rule.title} unknown`, [rule], inputsBehind(rule.needs, run));
}

function byDefault({ classes, otherwise }, f) {
  if (!otherwise) return noDecision("no rule fires", []);
  return otherwise.ask ? otherwise.ask(f, classes, otherwise) : byRules([otherwise]);
}

const oneClass = (decision, { rules }) => ({ rules, value: rules[0].value });

const allClasses = (decision, { rules }) => ({ rules, value: rules.map((rule) => rule.value) });

const concluded = (rule, f) => (rule.formula ? rule.formula(f) : rule.value);

function oneNumber(decision, { rules, parts }, f, run) {
  const numbers = rules.map((rule) => concluded(rule, f));
  for (const [at, rule] of rules.entries()) {
    const inputs = numbers[at] === undefined ? inputsBehind(rule.formulaNeeds, run) : [];
    if (inputs.length) return withheld(rule, inputs);
  }
  const empty = rules[numbers.findIndex((each) => [undefined, Infinity, -Infinity].includes(each))];
  if (empty) return noDecision(`the formula of ${empty.title} has no value`, [empty]);
  const value = rules.length > 1 ? decision.combine(numbers, parts) : numbers[0];
  return value === undefined ? noDecision("the result is too large", rules) : { rules, value };
}

const total = (operation) => (numbers) => kept(numbers.reduce((x, y) => operation(x, y)));

// A tie goes to the class declared first.
function won(tied, classes, shares, rules) {
  const names = tied.map((rank) => classes[rank]);
  return { rules, shares, value: names[0], note: tied.length > 1 ? `tie between ${names.join(" and ")}` : "" };
}

const largest = (numbers) => numbers.reduce((x, y) => (y > x ? y : x));

const sum = (numbers) => numbers.reduce((x, y) => x + y, 0);

// Shares this close are equal.
function leaders(merits) {
  const least = largest(merits) - 1e-9;
  return [...merits.keys()].filter((rank) => merits[rank] >= least);
}

function firstThatFires({ rules }, f) {
  for (const rule of rules) if (rule.when(f)) return byRules([rule]);
  return undefined;
}

const firing = (rules, f) => rules.filter((rule) => rule.when(f));

function ifTheyAgree(fired) {
  const agree = fired.every((rule) => rule.value === fired[0].value && rule.text === fired[0].text);
  return agree ? byRules([fired[0]]) : noDecision("rules disagree", fired);
}

function onlyOneFires({ rules }, f) {
  const fired = firing(rules, f);
  return fired.length ? ifTheyAgree(fired) : undefined;
}

function allThatFire({ rules, mayBeEmpty }, f) {
  const fired = firing(rules, f);
  return fired.length || mayBeEmpty ? byRules(fired) : undefined;
}

// Each vote is a class's rank and a whole number of units, so that ties are exact.
function mostVotes({ rules, classes, start, card }, f) {
  const fired = firing(rules, f);
  const standing = card ? [...classes.keys()] : [...new Set(fired.map((rule) => classes.indexOf(rule.value)))];
  if (!standing.length) return undefined;
  const totals = [...start];
  for (const rule of fired) for (const [rank, amount] of rule.votes) totals[rank] += amount;
  const best = largest(standing.map((rank) => totals[rank]));
  const tied = standing.filter((rank) => totals[rank] === best).sort((a, b) => a - b);
  const { odds, points } = card ? card(totals, best) : { odds: totals.map(Number) };
  const whole = sum(odds);
  return { ...won(tied, classes, whole ? odds.map((each) => each / whole) : undefined, fired), points };
}

// What a scorecard makes of its totals. The second class's `handicap` is no points.
function scorecard({ units, handicap, doubling, scale }) {
  return (totals, best) => {
    const points = totals.length === 2 ? kept(divide(totals[0] - totals[1] + handicap, units)) : undefined;
    if (!scale) return { points, odds: totals.map((each) => 2 ** (Number(each - best) / Number(units) / doubling)) };
    const doublings = nearestDouble(divide(subtract(points, scale.points), doubling));
    return { points, odds: [scale.odds * 2 ** Math.min(doublings, 0), 2 ** Math.min(-doublings, 0)] };
  };
}

// A row takes the true branches, or if there are none, is shared among the unknown ones by their weights.
function downTheTree(decision, f) {
  const [fired, reached, parts] = [[], [], []];
  const descend = (branches, part, sure) => {
    const holding = firing(branches, f);
    const taken = holding.length ? holding : branches.filter(({ mayHold }) => mayHold(f));
    const weight = sum(taken.map((branch) => branch.weight));
    for (const branch of taken) {
      const share = part * (weight ? branch.weight / weight : 1 / taken.length);
      if (branch.branches) {
        descend(branch.branches, share, sure && holding.length > 0);
        continue;
      }
      if (sure && holding.length) fired.push(branch);
      if (share) {
        reached.push(branch);
        parts.push(share);
      }
    }
  };
  descend(decision.branches, 1, true);
  if (fired.length) return ifTheyAgree(fired);
  if (!reached.length) return undefined;
  const whole = sum(parts);
  const scaled = parts.map((part) => part / whole);
  if (!decision.classes) return byRules(reached, scaled);
  const shares = decision.classes.map(() => 0);
  reached.forEach((leaf, at) => leaf.blend.forEach(([rank, share]) => (shares[rank] += scaled[at] * share)));
  return won(leaders(shares), decision.classes, shares, reached);
}

// Rounding must not take it outside the leaves' range.
function mean(numbers, parts) {
  const values = numbers.map(nearestDouble);
  const weighted = sum(values.map((value, at) => value * parts[at]));
  return fromDouble(Math.min(Math.max(weighted, -largest(values.map((value) => -value))), largest(values)));
}

function probability({ classes }, { value, shares, rules }, rank) {
  if (value === undefined) return undefined;
  if (shares) return shares[rank];
  return rules[0]?.shares ? (new Map(rules[0].shares).get(rank) ?? 0) : Number(value === classes[rank]);
}

// Where rules compete, those that concluded something else give no reason.
function reasons({ accounts, overrides, competing }, { value, rules }, f) {
  if (value === undefined) return undefined;
  if (accounts && !overrides?.includes(rules[0])) return accounts(f);
  const agrees = (rule) => rule.ask || (typeof value === "string" ? rule.value === value : !compare(concluded(rule, f), value));
  const worded = rules.filter((rule) => rule.because !== undefined && (!competing || agrees(rule)));
  return [...new Set(worded.map((rule) => rule.because))];
}

// The wordings of the names that lost most points.
function greatestLosses(most, accounts) {
  return (f) => {
    const losses = accounts.map(({ start, charges, wordings, usual }) => ({
      loss: firing(charges, f).reduce((loss, { amount }) => loss + amount, start),
      text: firing(wordings, f)[0]?.text ?? usual,
    }));
    const ranked = losses.filter(({ loss }) => loss > 0).sort((a, b) => Number(b.loss - a.loss));
    return [...new Set(ranked.map(({ text }) => text))].slice(0, most);
  };
}

const shown = (value, show) => (value === undefined ? null : show ? show(value) : value);

const titles = ({ rules }) => rules.map((rule) => rule.title);

const noted = (name, { note }) => (note ? [`${name}: ${note}`] : []);
