/** A record that cannot be read. `field` names the input, if one is at fault. */
class RecordError extends Error {
  constructor(message, field = null) {
    super(message);
    this.name = "RecordError";
    this.field = field;
  }
}

const BLANKS = new Set(["", "?", "na", "n/a", "#n/a", "nan", "null"]);

const SPACE = /[\t-\r\x1c-\x1f\x85\p{Z}]/u;

function strip(text) {
  let [start, end] = [0, text.length];
  while (start < end && SPACE.test(text[start])) start++;
  while (start < end && SPACE.test(text[end - 1])) end--;
  return text.slice(start, end);
}

// What is left of text when letter case and outer spaces are forgiven.
const fold = (text) => strip(text.normalize()).toLowerCase();

function quoted(text) {
  const mark = text.includes("'") && !text.includes('"') ? '"' : "'";
  const escaped = text.replace(/[\\']|(?! )[\p{C}\p{Z}]/gu, (letter) => {
    const short = { "\\": "\\\\", "'": mark === "'" ? "\\'" : "'", "\t": "\\t", "\n": "\\n", "\r": "\\r" };
    const code = letter.codePointAt(0);
    const [start, width] = code < 0x100 ? ["x", 2] : code < 0x10000 ? ["u", 4] : ["U", 8];
    return short[letter] ?? `\\${start}${code.toString(16).padStart(width, "0")}`;
  });
  return mark + escaped + mark;
}

function parseNumber(text, shift = 0) {
  const found = /^([+-]?(?:\d+(?:\.\d*)?|\.\d+))(?:[eE]([+-]?\d+))?$/.exec(text);
  if (!found) return undefined;
  const shifted = `${found[1]}e${BigInt(found[2] ?? 0) + BigInt(shift)}`;
  const double = Number(shifted);
  if (!Number.isFinite(double)) return undefined;
  return Math.abs(double) < LONG ? double + 0 : nearestNumber(fractionOfText(shifted));
}

function parsed(given, input, parse, wanted) {
  const text = strip(String(given));
  const value = parse(text);
  if (value !== undefined || BLANKS.has(fold(text))) return value;
  const advice = text.includes(",") ? "; write decimals with a point, and no separators" : "";
  throw new RecordError(`${quoted(input.name)} needs ${wanted}, not ${quoted(text)}${advice}`, input.name);
}

function readNumber(given, input) {
  return typeof given === "number" || typeof given === "boolean" ? fromDouble(Number(given)) : readAmount(given, input);
}

function readAmount(given, input) {
  const parse = (text) => {
    if (!text.endsWith("%")) return parseNumber(text);
    const [share, plain] = [parseNumber(strip(text.slice(0, -1)), -2), input.comparedWith];
    if (share === undefined || plain === undefined) return share;
    throw new RecordError(
      `${quoted(input.name)} is ${quoted(text)}, and the rules compare it with ${plain}; ` +
        `${plain}% is read as ${parseNumber(plain, -2)}, so write ${plain}% in the rules`,
      input.name,
    );
  };
  return parsed(given, input, parse, "a number");
}

const isoText = (given, from = 0) => (given instanceof Date ? given.toISOString().slice(from) : given);

const readDate = (given, input) => parsed(isoText(given), input, parseDate, "a date such as 2020-01-31");

const readMoment = (given, input) =>
  parsed(isoText(given), input, parseMoment, "a date and time such as 2026-03-01T09:30");

const readTime = (given, input) => parsed(isoText(given, 11), input, parseTime, "a time such as 09:30");

// Leading zeros mark digits as a code, such as 007.
const isCode = (text) => /^[+-]?0\d/.test(text);

function grouped(words, keyOf) {
  const groups = new Map();
  for (const word of words) groups.set(keyOf(word), [...(groups.get(keyOf(word)) ?? []), word]);
  return groups;
}

// Reads a category, given those that are known. Any other stays as it is written.
// With `verbatim`, 3.0 is not the category 3.
function readCategory(words, { verbatim = false, aliases = {} } = {}) {
  const known = new Map(words.map((word) => [word, word])); // the rules' own strings compare fastest
  const byFold = grouped(words, fold);
  const byNumber = grouped(words.filter((word) => !verbatim && !isCode(word)), (word) => parseNumber(word));
  byNumber.delete(undefined);
  const forgive = (given, input) => {
    const text = String(isoText(given)).replace(/T00:00:00\.000Z$/, (end) => (given instanceof Date ? "" : end));
    if (typeof given !== "string") {
      const spellings = byNumber.get(parseNumber(text)) ?? []; // a number has no spelling: 1.1 may be `1.10`
      if (spellings.length === 1) return spellings[0];
      if (spellings.length && typeof given === "number" && !Number.isInteger(given)) {
        const choices = spellings.sort().map(quoted).join(" or ");
        const message = `the number ${text} in ${quoted(input.name)} could be ${choices}; give it as text`;
        throw new RecordError(message, input.name);
      }
    }
    if (known.has(text.normalize())) return text.normalize();
    const folded = fold(text);
    if (byFold.get(folded)?.length === 1) return byFold.get(folded)[0];
    if (BLANKS.has(folded)) return undefined;
    if (Object.hasOwn(aliases, folded)) return aliases[folded];
    if (!/^[+-]?\d+(\.0*)?$/.test(folded) || isCode(folded)) return text;
    const number = parseNumber(folded); // programs write the category 3 as 3.0
    return String(byNumber.get(number)) === String(number) && known.has(String(number)) ? String(number) : text;
  };
  return (given, input) => known.get(given) ?? forgive(given, input);
}

// How many letters two words have in common, by Ratcliff and Obershelp's method.
function lettersShared(a, b) {
  let [atA, atB, longest] = [0, 0, 0];
  for (let i = 0; i < a.length; i++) {
    for (let j = 0; j < b.length; j++) {
      let length = 0;
      while (i + length < a.length && a[i + length] === b[j + length]) length++;
      if (length > longest) [atA, atB, longest] = [i, j, length];
    }
  }
  if (!longest) return 0;
  const before = lettersShared(a.slice(0, atA), b.slice(0, atB));
  return before + longest + lettersShared(a.slice(atA + longest), b.slice(atB + longest));
}

function isTypo(key, name) {
  const [a, b] = [[...fold(key)], [...fold(name)]];
  const isEnough = (letters) => (2 * letters) / (a.length + b.length) >= 0.8;
  return isEnough(Math.min(a.length, b.length)) && isEnough(lettersShared(a, b));
}

// The value of an input that the record does not have by its exact name.
function underAnotherName(record, name) {
  const free = Object.keys(record).filter((key) => !NAMES.has(key));
  const alike = free.filter((key) => fold(key) === fold(name));
  if (alike.length === 1) return record[alike[0]];
  if (alike.length) {
    const choices = alike.map(quoted).join(" or ");
    throw new RecordError(`${quoted(name)} could be ${choices}; rename one to match exactly`, name);
  }
  const isTaken = (key) => INPUTS.some((input) => fold(input.name) === fold(key) && !Object.hasOwn(record, input.name));
  const typo = free.find((key) => isTypo(key, name) && !isTaken(key));
  if (typo === undefined) return undefined;
  const advice = `correct it, or give ${quoted(name)} as a blank`;
  throw new RecordError(`the record has ${quoted(typo)} and no ${quoted(name)}; ${advice}`, name);
}

// Why a value lies outside its declared type, if it does.
function outside(value, input) {
  if (value === undefined) return input.required && "blank";
  if (typeof value === "string") return input.values?.has(value) === false && `new value ${quoted(value)}`;
  if (input.low && value < input.low.value) return `below ${input.low.text}`;
  if (input.high && value > input.high.value) return `above ${input.high.text}`;
  return input.whole && typeof value === "number" && Math.abs(value % 1) > 0 && "not a whole number";
}

function isBlank(given, name) {
  if (given == null) return true;
  if (typeof given !== "object") return Number.isNaN(given);
  if (given instanceof Date) return Number.isNaN(given.getTime());
  throw new RecordError(`${quoted(name)} needs a single value, not a list or an object`, name);
}

// One record's work. `blanks` has, for what is missing, the required inputs behind that.
class Run {
  blanks = new Map();
  notes = [];
  constructor(record) {
    if (typeof record !== "object" || record === null || Symbol.iterator in record) {
      throw new RecordError("a record is an object with a value for each input");
    }
    this.record = record;
  }
  read(input) {
    const { name } = input;
    const given = Object.hasOwn(this.record, name) ? this.record[name] : underAnotherName(this.record, name);
    const value = isBlank(given, name) ? undefined : input.read(given, input);
    const fault = outside(value, input);
    if (fault) this.notes.push(`${name}: ${fault}`);
    if (value === undefined && input.required) this.blanks.set(name, [name]);
    return value;
  }
}

const fits = (text, test, patterns) =>
  text === undefined ? undefined : String(patterns.some((pattern) => fold(text)[test](pattern)));

const isSameText = (a, b) => (a === undefined || b === undefined ? undefined : String(fold(a) === fold(b)));
