// A number stands for its shortest decimal. A whole one from 2^53 on is a BigInt, and a result such as
// a third is a fraction { n, d } of BigInts. A missing value is undefined.
const LONG = 2 ** 53;

function fractionOfText(text) {
  const [mantissa, exponent = 0] = text.toLowerCase().split("e");
  const [whole, decimals = ""] = mantissa.split(".");
  const n = BigInt(whole + decimals);
  const power = n ? BigInt(exponent - decimals.length) : 0n;
  return power < 0 ? { n, d: 10n ** -power } : { n: n * 10n ** power, d: 1n };
}

function fraction(x) {
  if (typeof x === "bigint") return { n: x, d: 1n };
  if (typeof x !== "number") return x;
  if (Number.isSafeInteger(x)) return { n: BigInt(x), d: 1n };
  const millionths = Math.round(x * 1e6);
  if (Math.abs(x) < 1e9 && millionths / 1e6 === x) return { n: BigInt(millionths), d: 1000000n };
  return Number.isFinite(x) ? fractionOfText(String(x)) : undefined;
}

const magnitude = (n) => (n < 0 ? -n : n);

const bitLength = (n) => n.toString(2).length;

function nearestDouble(x) {
  if (typeof x !== "object") return Number(x);
  const size = magnitude(x.n);
  if (size < LONG && x.d < LONG) return Number(x.n) / Number(x.d);
  const shift = 64 + bitLength(x.d) - bitLength(size);
  const [n, d] = shift > 0 ? [size << BigInt(shift), x.d] : [size, x.d << BigInt(-shift)];
  const bits = (n / d) | (n % d ? 1n : 0n); // the last bit breaks a false tie
  return (x.n < 0 ? -1 : 1) * Number(bits) * 2 ** -(shift >> 1) * 2 ** -(shift - (shift >> 1));
}

// From 2^53 on that is a whole number, and a half goes to the even one.
function nearestNumber(x) {
  if (typeof x !== "object") return x;
  const double = nearestDouble(x);
  if (Math.abs(double) < LONG) return double + 0;
  const [whole, twiceRest] = [magnitude(x.n) / x.d, 2n * (magnitude(x.n) % x.d)];
  const rounded = twiceRest > x.d || (twiceRest === x.d && whole % 2n) ? whole + 1n : whole;
  return x.n < 0 ? -rounded : rounded;
}

const fromDouble = (x) => (Math.abs(x) < LONG || !Number.isFinite(x) ? x + 0 : fraction(x).n);

// A formula's result, to be kept. It is missing if it overflows, and exact up to 1,000 digits.
function kept(x) {
  if (typeof x !== "object") return x;
  const double = nearestDouble(x);
  if (!Number.isFinite(double)) return undefined;
  if (Math.abs(double) < 1e9 && !((x.n * 1000000n) % x.d)) return double + 0;
  let [common, rest] = [x.d, magnitude(x.n)];
  while (rest) [common, rest] = [rest, common % rest];
  const lowest = { n: x.n / common, d: x.d / common };
  return lowest.d === 1n || lowest.d >> 3322n ? nearestNumber(lowest) : lowest;
}

// Below, at or above zero; NaN if either is missing.
function compare(a, b) {
  if (a === undefined || b === undefined) return NaN;
  if (typeof a !== "object" && typeof b !== "object") return a < b ? -1 : a > b ? 1 : 0;
  const [x, y] = [fraction(a), fraction(b)];
  return compare(x.n * y.d, y.n * x.d);
}

// As it is given out: a BigInt only where a number would lose digits.
function plainNumber(x) {
  const number = nearestNumber(x);
  return typeof number === "bigint" && fromDouble(Number(number)) === number ? Number(number) : number;
}

// A function of fractions, for any numbers. Missing gives missing.
function exactly(work) {
  return (...numbers) => {
    const fractions = numbers.map(fraction);
    return fractions.includes(undefined) ? undefined : work(...fractions);
  };
}

const add = exactly((x, y) =>
  x.d === y.d ? { n: x.n + y.n, d: x.d } : { n: x.n * y.d + y.n * x.d, d: x.d * y.d });

const subtract = exactly((x, y) => add(x, { n: -y.n, d: y.d }));

const multiply = exactly((x, y) => ({ n: x.n * y.n, d: x.d * y.d }));

const divide = exactly((x, y) =>
  y.n ? { n: x.n * (y.n < 0 ? -y.d : y.d), d: x.d * magnitude(y.n) } : undefined);

const min = exactly((...all) => all.reduce((x, y) => (compare(y, x) < 0 ? y : x)));

const max = exactly((...all) => all.reduce((x, y) => (compare(y, x) > 0 ? y : x)));

const coalesce = (...numbers) => numbers.map(fraction).find(Boolean);

const abs = exactly((x) => ({ n: magnitude(x.n), d: x.d }));

// Halves go away from zero.
const round = exactly((x, digits = { n: 0n }) => {
  const [finer, coarser] = digits.n < 0 ? [1n, 10n ** -digits.n] : [10n ** digits.n, 1n];
  const steps = (2n * magnitude(x.n) * finer + x.d * coarser) / (2n * x.d * coarser);
  return { n: (x.n < 0 ? -steps : steps) * coarser, d: finer };
});

const floor = exactly((x) => ({ n: x.n / x.d - (x.n % x.d < 0 ? 1n : 0n), d: 1n }));

const ceil = exactly((x) => ({ n: x.n / x.d + (x.n % x.d > 0 ? 1n : 0n), d: 1n }));

const truncate = exactly((x) => ({ n: x.n / x.d, d: 1n }));

const modulo = exactly((x, y) => subtract(x, multiply(y, floor(divide(x, y)))));

// A day's number in a calendar whose months all have 31 days.
const calendar = exactly((days) => {
  const date = dateOf(Number(floor(days).n));
  return fraction((12 * date.getUTCFullYear() + date.getUTCMonth()) * 31 + date.getUTCDate() - 1);
});

// A date that is worked out is missing outside the years 1 to 9999.
const within = exactly((days) => (floor(days).n >= -719162n && floor(days).n <= 2932896n ? days : undefined));

const isLess = exactly((x, y) => String(compare(x, y) < 0));

const isEqual = exactly((x, y) => String(compare(x, y) === 0));

const isGreater = exactly((x, y) => String(compare(x, y) > 0));
