// Numbers as people type them, such as 1,000, 4Mi, 108 MiB, 20 ms or 5%, in the unit of a column.

const NUMBER = /^[-+]?(?:[1-9]\d{0,2}(?:,\d{3})+(?!\d)|\d+(?:_\d+)*|(?=\.\d))(?:\.\d*)?(?:e[-+]?\d+)?/i;
// Micro has two characters in Unicode.
const SECONDS = { ns: 1e-9, us: 1e-6, µs: 1e-6, μs: 1e-6, ms: 1e-3, s: 1, sec: 1, m: 60, min: 60, h: 3600 };
const secondsIn = (unit) => (Object.hasOwn(SECONDS, unit) ? SECONDS[unit] : NaN);

function scaleOf(suffix, unit) {
  if (suffix === "" || suffix === unit.toLowerCase()) return 1;
  if (secondsIn(unit)) return secondsIn(suffix) / secondsIn(unit);
  const [, prefix, binary, bytes] = /^([kmgt]?)(i?)(b?)$/.exec(suffix) ?? [];
  if (prefix === undefined || (bytes && unit !== "" && unit !== "B")) return NaN;
  // As in the config, a size's bare G is binary.
  return (binary || (unit === "B" && !bytes) ? 1024 : 1000) ** " kmgt".indexOf(prefix || " ");
}

// NaN where the text is no number, or its unit does not fit the cell's.
function quantityOf(text, column, cell) {
  const digits = NUMBER.exec(text)?.[0];
  if (!digits) return NaN;
  const number = Number(digits.replace(/[,_]/g, ""));
  const [suffix, unit] = [text.slice(digits.length).trim().toLowerCase(), cell.unit || column.unit];
  if (unit !== "ratio") return number * scaleOf(suffix, unit);
  // A bare number is in the notation that the cell shows, unless it cannot be a factor.
  const notation = suffix || (number > 0 ? cell.text.at(-1) : "%");
  return notation === "%" ? 1 + number / 100 : notation === "x" ? number : NaN;
}

// Allows for the rounding of a change of units.
const isClose = (one, other) => Math.abs(one - other) <= 4 * Number.EPSILON * Math.abs(other);
