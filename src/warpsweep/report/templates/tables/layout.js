// Fits a table to the screen or the paper. tables.css has the styles of `compact` and `stacked`.

// On a wider screen, a table that is still too wide scrolls sideways instead.
const NARROW = matchMedia("(max-width: 48rem)");
// A table that is wider than this many em would be too small to read on A4.
const WIDEST_IN_PRINT = 110;
// A phone would take seconds to lay out a longer table, only to learn that it is too wide.
const MOST_ROWS_MEASURED = 300;

// Each row becomes a block, in which a cell carries its column's heading.
function stack(table) {
  const heads = [...table.tHead.rows[0].cells];
  const labels = heads.map(readCell).map(({ text, note }) => (note ? `${text} (${note})` : text));
  const names = Math.max(1, heads.findIndex((head) => head.matches(".number")));
  for (const row of table.tBodies[0].rows) {
    if ("label" in row.cells[0].dataset) continue;
    for (const [place, cell] of [...row.cells].entries()) {
      // These need no label.
      const isPlain = place < names && (labels[place] === "point" || labels[place] === "status");
      cell.setAttribute("data-label", isPlain ? "" : labels[place]);
      if (place < names) cell.classList.add("name");
    }
  }
  table.classList.add("stacked");
}

const isStackedUnmeasured = (table) => NARROW.matches && table.tBodies[0].rows.length > MOST_ROWS_MEASURED;

function fitToScreen(table) {
  if (table.matches(".stacked")) return;
  if (isStackedUnmeasured(table)) return stack(table);
  const frame = table.parentNode;
  const isTooWide = () => frame.scrollWidth > frame.clientWidth;
  if (isTooWide()) table.classList.add("compact");
  if (NARROW.matches && isTooWide()) stack(table);
}

// The paper's width is not known yet, so the style sheet works out the size of the text from the table's width.
function fitToPaper(table) {
  table.className = "compact measured";
  const width = table.offsetWidth / parseFloat(getComputedStyle(table).fontSize);
  table.className = "compact";
  if (width > WIDEST_IN_PRINT) stack(table);
  else table.style.setProperty("--width-in-em", width);
}

function keepFitted(table) {
  const fold = table.closest("details");
  let fittedAt = 0;
  let isPrinting = false;
  const refit = () => {
    if (isPrinting || !fold.open || fold.clientWidth === fittedAt) return;
    fittedAt = fold.clientWidth;
    table.className = "";
    fitToScreen(table);
  };
  if (isStackedUnmeasured(table)) stack(table);
  refit();
  fold.addEventListener("toggle", refit);
  // Another filter may show wider rows.
  fold.addEventListener("input", () => fitToScreen(table));
  addEventListener("resize", refit);
  addEventListener("beforeprint", () => {
    isPrinting = true;
    if (fold.open) fitToPaper(table);
  });
  addEventListener("afterprint", () => {
    [isPrinting, fittedAt] = [false, 0];
    refit();
  });
}
