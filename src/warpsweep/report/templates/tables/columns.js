// Reads a table's columns from the markup of table.html, those that the page has no room for included.

const NO_CELL = { text: "", note: "", exact: "", unit: "", numbers: [] };

const textOf = (cell) =>
  [...cell.childNodes].filter((node) => node.nodeName !== "SMALL").map((node) => node.textContent).join("");

function readCell(cell) {
  if (!cell) return NO_CELL;
  const { v: plain, exact = "", unit = "" } = cell.dataset;
  const note = cell.querySelector("small.note")?.textContent ?? "";
  return { text: textOf(cell), note, exact, unit, numbers: plain?.split(" ") ?? [] };
}

function readExtra([text, plain, exact] = []) {
  return { ...NO_CELL, text: text ?? "", exact: exact ?? "", numbers: plain ? plain.split(" ") : [] };
}

// `rows` are in the order of the page as it was built, and so are each column's cells.
function readColumns(table, rows) {
  const shown = [...table.tHead.rows[0].cells].map((head) => ({
    label: textOf(head),
    name: head.dataset.exact ?? textOf(head),
    unit: head.dataset.unit ?? "",
    isShown: true,
    cells: rows.map((row) => readCell(row.cells[head.cellIndex])),
  }));
  const extras = rows.map((row) => JSON.parse(row.dataset.extra ?? "[]"));
  const others = JSON.parse(table.dataset.extra).map(({ constant, ...head }, place) => ({
    ...head,
    cells: extras.map((cells) => readExtra(constant ?? cells[place])),
  }));
  return [...shown, ...others];
}

// NaN for a cell that holds no number.
function numberOf(cell) {
  const text = cell.numbers[0] ?? cell.text;
  return /^[-+]?[\d.]+(e[-+]?\d+)?$/.test(text) ? Number(text) : NaN;
}

const natural = new Intl.Collator("en", { numeric: true });

// The rows' places in sorted order. Numbers come before texts, and an empty cell is last either way.
function sortedPlaces(column, sign) {
  const keys = column.cells.map((cell, place) => ({ place, text: cell.text, number: numberOf(cell) }));
  const compare = (one, other) =>
    isNaN(one.number) - isNaN(other.number) ||
    (isNaN(one.number) ? natural.compare(one.text, other.text) : one.number - other.number);
  keys.sort((one, other) => (one.text === "") - (other.text === "") || sign * compare(one, other));
  return keys.map((key) => key.place);
}
