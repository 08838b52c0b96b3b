// Each term of a model gives what one input adds to the score of each class.
function addUp({ start, terms }, f) {
  return terms.reduce((scores, term) => term(f).map((amount, at) => scores[at] + amount), start);
}

const slope = (x, mean, perUnit, blank) => (x === undefined ? blank : perUnit.map((each) => each * (Number(x) - mean)));

function effects(wordIn, rows, unknown) {
  const [byWord, read] = [new Map(rows), readCategory(rows.map(([word]) => word))];
  return (f) => (wordIn(f) !== undefined && byWord.get(read(wordIn(f)))) || unknown;
}

// The log of a Gaussian's density, less what all classes share.
function bell(x, means, deviations, farthest) {
  if (x === undefined) return means.map(() => 0);
  const logs = deviations.map((deviation, at) => {
    const distance = Math.min(Math.abs((Number(x) - means[at]) / deviation), farthest);
    return -0.5 * distance ** 2 - Math.log(deviation);
  });
  const best = largest(logs);
  return logs.map((log) => log - best);
}

// Only the classes with the fewest vetoes, which are factors of zero, have a chance.
function probabilities(model, f) {
  let scores = addUp(model.scores, f);
  if (model.vetoes) {
    const vetoes = addUp(model.vetoes, f);
    scores = scores.map((score, at) => (vetoes.some((count) => count < vetoes[at]) ? -Infinity : score));
  }
  const best = largest(scores);
  const odds = scores.map((score) => Math.exp(score - best));
  const whole = sum(odds);
  if (Number.isNaN(whole)) throw new RecordError(`a number is too large for the model ${quoted(model.name)}`);
  return odds.map((each) => each / whole);
}

// The likeliest class, or with `gains`, which are costs turned round, the cheapest.
function byModel(chances, ranks, gains, classes, rule) {
  const merits = gains?.map((row) => sum(row.map((gain, at) => gain * chances[at]))) ?? chances;
  const tied = leaders(merits).map((at) => ranks[at]).sort((a, b) => a - b);
  return won(tied, classes, classes.map((_, rank) => chances[ranks.indexOf(rank)] ?? 0), [rule]);
}
