// A table as tab-separated values, with plain numbers.

// A spreadsheet would compute a text that begins so, unless it has a quote in front.
const FORMULA = /^\s*[-+=@]/;
const PLAIN_NUMBER = /^-?[\d.]+(e[-+]?\d+)?$/;

function field(text) {
  const safe = FORMULA.test(text) && !PLAIN_NUMBER.test(text) ? `'${text}` : text;
  return /[\t\n\r"]/.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
}

// A column's intervals, its cells' own units and their notes each get a column of the file.
function fileColumns({ name, unit, cells }) {
  const inUnit = unit && ` (${unit})`;
  const further = [
    [` low${inUnit}`, (cell) => cell.numbers[1] ?? ""],
    [` high${inUnit}`, (cell) => cell.numbers[2] ?? ""],
    [" unit", (cell) => cell.unit],
    [" note", (cell) => cell.note],
  ];
  return [[inUnit, (cell) => cell.exact || (cell.numbers[0] ?? cell.text)], ...further.filter(([, of]) => cells.some(of))]
    .map(([ending, of]) => ({ name: name + ending, values: cells.map(of) }));
}

// `places` are the rows to save, in their order.
function download(fileName, columns, places) {
  const every = columns.flatMap(fileColumns);
  // An axis may be named like one of the table's own columns.
  const names = every.map(({ name }, place) => {
    const earlier = every.slice(0, place).filter((other) => other.name === name).length;
    return earlier ? `${name} ${earlier + 1}` : name;
  });
  const rows = places.map((place) => every.map((column) => column.values[place]));
  const text = [names, ...rows].map((row) => row.map(field).join("\t") + "\n").join("");
  // Excel reads UTF-8 only after this mark, which other programs may take for part of the first name.
  const mark = /[^\0-\x7f]/.test(text) ? "\ufeff" : "";
  const href = URL.createObjectURL(new Blob([mark, text], { type: "text/tab-separated-values;charset=utf-8" }));
  make("a", { href, download: `${fileName}.tsv` }).click();
}
