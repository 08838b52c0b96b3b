// A date is its days since 1970, a moment its seconds since then, and a time its seconds since midnight.
const DAY = 86400;

// No worked-out date lies outside the years 1 to 9999, but a bound or a time zone can reach past them.
const dateOf = (days) => new Date(Math.min(Math.max(Math.floor(days), -719162), 2932896) * DAY * 1000);

const withinDay = (seconds) => ((Math.floor(seconds) % DAY) + DAY) % DAY;

const spellDate = (days) => dateOf(nearestDouble(days)).toISOString().slice(0, 10);

const spellTime = (seconds) =>
  new Date(withinDay(nearestDouble(seconds)) * 1000).toISOString().slice(11, 19).replace(/:00$/, "");

const spellMoment = (seconds) => `${spellDate(nearestDouble(seconds) / DAY)}T${spellTime(seconds)}`;

function parseDay(text) {
  const days = /^(?!0000)\d{4}-\d\d-\d\d$/.test(text) ? Date.parse(text) / DAY / 1000 : NaN;
  return !Number.isNaN(days) && spellDate(days) === text ? days : undefined;
}

const CLOCK =
  /^(?:[Tt]|,? +|:)(\d\d?):(\d\d)(?::(\d\d)(?:[.,]\d+)?)? ?([AaPp][Mm])? ?(?:[Zz]|UTC|GMT)?(?:([-+])(\d\d?):?(\d\d)?)?$/;

// What follows a date, as seconds since its midnight in UTC.
function parseClock(text, strict) {
  const found = CLOCK.exec(text);
  if (!found) return undefined;
  const [hour, minute, second, hours, minutes] = [1, 2, 3, 6, 7].map((at) => Number(found[at] ?? 0));
  if (strict && (hour > 23 || minute > 59 || second > 59)) return undefined;
  if (hour > 24 || minute > 59) return undefined;
  const half = found[4]?.toLowerCase();
  const shift = half === "pm" && hour < 12 ? 12 : half === "am" && hour === 12 ? -12 : 0;
  const offset = (found[5] === "-" ? -1 : 1) * (60 * hours + minutes);
  return 60 * (60 * (hour + shift) + minute - offset) + Math.min(second, 59);
}

function parseMoment(text, strict = true) {
  const seconds = parseDay(text.slice(0, 10)) * DAY + (text.length > 10 ? parseClock(text.slice(10), strict) : 0);
  return Number.isNaN(seconds) ? undefined : seconds;
}

function parseDate(text) {
  const seconds = parseMoment(text, false);
  return seconds && Math.floor(seconds / DAY);
}

function parseTime(text) {
  const seconds = parseClock(`T${text}`, true);
  return seconds && withinDay(seconds);
}
