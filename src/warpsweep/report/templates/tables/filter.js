// A filter is a list of terms that must all hold: words, and comparisons of a column with a value.

const OPERATOR = /^\s*(!=|>=|<=|==|=|>|<)/;
const QUOTED = /^["“]([^"”]*)["”]?|^'([^']*)'/;
const WORD = /^\S*[^\s,]/;
// Unless an operator follows it, which makes it a column's name.
const NEXT_WORD = /^\s+([^\s,|=<>!]+)(?!\s*[=<>!])(?=$|[\s,|])/;
const COMMON_UNIT = /^([kmgt]?i?b|[kmgt]i|%)$/i;
const ORDERS = {
  ">": (number, bound) => number > bound && !isClose(number, bound),
  "<": (number, bound) => number < bound && !isClose(number, bound),
  ">=": (number, bound) => number > bound || isClose(number, bound),
  "<=": (number, bound) => number < bound || isClose(number, bound),
};
const MOST_LISTED = 12;

const longest = (texts) => texts.reduce((best, text) => (text.length > best.length ? text : best), "");
const beginsWith = (text, start) => text.slice(0, start.length).toLowerCase() === start.toLowerCase();
const listed = (texts) => [...texts.slice(0, MOST_LISTED), ...(texts.length > MOST_LISTED ? ["…"] : [])].join(", ");
const textsOf = (column) => (column.texts ??= [...new Set(column.cells.map((cell) => cell.text))].filter(Boolean));

// The value at the start of `rest`, and its length. It goes on past a space if a cell does, or if a unit follows.
function takeValue(rest, columns) {
  const quoted = QUOTED.exec(rest);
  if (quoted) return [quoted[1] ?? quoted[2], quoted[0].length];
  const isWhole = (text) => beginsWith(rest, text) && /^($|[\s,|])/.test(rest.slice(text.length));
  const digits = NUMBER.exec(rest)?.[0] ?? "";
  const [spaced = "", unit] = (digits && NEXT_WORD.exec(rest.slice(digits.length))) || [];
  const isOwnUnit = (column) => [column, ...column.cells].some((one) => one.unit.toLowerCase() === unit.toLowerCase());
  const withUnit = unit && (COMMON_UNIT.test(unit) || secondsIn(unit) || columns.some(isOwnUnit)) ? digits + spaced : "";
  const token = /^[^\s|]*[^\s|,]/.exec(rest)?.[0] ?? "";
  const value = longest([token, withUnit, ...columns.flatMap(textsOf).filter(isWhole)]);
  return [rest.slice(0, value.length), value.length];
}

// The comparison at the start of `rest`, if that is a column's name or label and an operator.
function takeComparison(rest, every) {
  const namesOf = (column) => [column.name, column.label];
  const fits = (name) => name && beginsWith(rest, name) && OPERATOR.test(rest.slice(name.length));
  const name = rest.slice(0, longest(every.flatMap(namesOf).filter(fits)).length);
  if (!name) return null;
  // An axis n and an axis N stay apart.
  const exactly = every.filter((column) => column.name === name);
  const alike = every.filter((column) => namesOf(column).some((own) => own.toLowerCase() === name.toLowerCase()));
  const columns = exactly.length ? exactly : alike;
  const [spelled, operator] = OPERATOR.exec(rest.slice(name.length));
  let end = name.length + spelled.length;
  // The second sign may be the start of the value.
  if (operator === "==" && columns.flatMap(textsOf).includes(takeValue(rest.slice(end - 1), columns)[0])) end -= 1;
  const values = [];
  for (let gap = /^\s*/.exec(rest.slice(end)); gap; gap = /^\s*\|\s*/.exec(rest.slice(end))) {
    const [value, length] = takeValue(rest.slice((end += gap[0].length)), columns);
    if (length) values.push(value);
    end += length;
  }
  return { text: rest.slice(0, end), columns, operator: operator === "==" ? "=" : operator, values };
}

function termsOf(query, columns) {
  const terms = [];
  for (let rest = query; (rest = rest.replace(/^[\s,]+/, "")); ) {
    const quoted = QUOTED.exec(rest);
    const text = quoted?.[0] ?? WORD.exec(rest)[0];
    const term = takeComparison(rest, columns) ?? { text, word: quoted?.[1] ?? quoted?.[2] ?? text };
    rest = rest.slice(term.text.length);
    // `n=1 n=2` can only mean either.
    const earlier = terms.find((one) => one.operator === "=" && term.operator === "=" && one.columns[0] === term.columns[0]);
    if (earlier) Object.assign(earlier, { text: `${earlier.text} ${term.text}`, values: [...earlier.values, ...term.values] });
    // A comparison without a value is still being typed.
    else if (term.values?.length !== 0) terms.push(term);
  }
  return terms;
}

const isCommit = (cell, value) =>
  /^[0-9a-f]{40,}$/.test(cell.exact) && value.length >= 4 && cell.exact.startsWith(value.toLowerCase());

// For each row. The strictest way that finds any row counts, so `1.1` does not also keep the version `1.10`.
function equalTo(value, column) {
  const loose = (text) => text.toLowerCase().replace(/\s/g, "");
  const ways = [
    (cell) => cell.text === value || (cell.exact !== "" && cell.exact === value),
    (cell) => loose(cell.text) === loose(value) || isCommit(cell, value),
    (cell) => !isCommit(cell, cell.exact) && isClose(numberOf(cell), quantityOf(value, column, cell)),
    (cell) => value !== "" && loose(cell.note) === loose(value),
  ];
  return column.cells.map(ways.find((way) => column.cells.some(way)) ?? (() => false));
}

function inOrder(operator, value, column) {
  const commit = column.cells.find((cell) => isCommit(cell, value));
  const boundOf = (cell) => (commit ? numberOf(commit) : quantityOf(value, column, cell));
  return column.cells.map((cell) => ORDERS[operator](numberOf(cell), boundOf(cell)));
}

// For each row, whether the term holds.
function holds(term, every) {
  const inAny = (lists) => lists[0].map((_, place) => lists.some((list) => list[place]));
  if (term.word !== undefined) {
    const has = (cell) => `${cell.text}\n${cell.note}\n${cell.exact}`.toLowerCase().includes(term.word.toLowerCase());
    return inAny(every.filter((column) => column.isShown).map((column) => column.cells.map(has)));
  }
  const test = (value, column) => (term.operator in ORDERS ? inOrder(term.operator, value, column) : equalTo(value, column));
  const found = inAny(term.columns.flatMap((column) => term.values.map((value) => test(value, column))));
  return term.operator === "!=" ? found.map((is) => !is) : found;
}

function whyNone(term, every, query) {
  if (term.word !== undefined) {
    // A name may have several words, and a space before the operator.
    const name = /^([^=<>!,"']+?)\s*(?:!=|[=<>])/.exec(query.slice(query.indexOf(term.text)))?.[1];
    const isNext = name && !every.some((column) => name.endsWith(` ${column.name}`));
    const names = [...new Set(every.map((column) => column.name))].filter(Boolean).join(", ");
    return isNext ? `No column is named “${name}”. The columns are ${names}.` : `No row has “${term.word}”.`;
  }
  const [[column], [value]] = [term.columns, term.values];
  const numbers = column.cells.filter((cell) => !isNaN(numberOf(cell))).sort((one, other) => numberOf(one) - numberOf(other));
  if (term.operator in ORDERS && !numbers.length) return `${column.name} has no numbers.`;
  if (term.operator in ORDERS && numbers.every((cell) => isNaN(quantityOf(value, column, cell)) && !isCommit(cell, value)))
    return `“${value}” is not a value of ${column.name}.`;
  const texts = textsOf(column);
  const range = numbers.length && texts.length > MOST_LISTED && `${numbers[0].text} to ${numbers.at(-1).text}`;
  return `No row has ${term.text}. The column has ${range || listed(texts)}.`;
}

// `kept` says for each row whether it stays. Where none does, `why` has the reason.
function filter(query, columns) {
  const terms = termsOf(query, columns);
  const results = terms.map((term) => holds(term, columns));
  const kept = columns[0].cells.map((_, place) => results.every((result) => result[place]));
  if (kept.includes(true)) return { kept, why: "" };
  const unmet = terms.find((_, place) => !results[place].includes(true));
  return { kept, why: unmet ? whyNone(unmet, columns, query) : "No row meets all of these terms." };
}
