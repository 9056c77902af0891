// Gives each table its filter, its sorting and its download. The page is whole without them.

const FILTER_HELP =
  "Words, and comparisons with = != < > <= >=, such as: block=128|256 time<20ms. A row must meet all of them.";

// By a table's id. They are kept in the browser's history, so that Back and a reload show the same rows.
const views = history.state?.tables ?? {};
const remember = () => history.replaceState({ ...history.state, tables: views }, "");

const make = (tag, properties) => Object.assign(document.createElement(tag), properties);

function equip(table) {
  const [frame, fold, body] = [table.parentNode, table.closest("details"), table.tBodies[0]];
  const [heads, rows] = [[...table.tHead.rows[0].cells], [...body.rows]];
  const view = (views[frame.id] ??= { query: "", sortedBy: "", sign: 1, isOpen: null });
  // Reading 10,000 rows takes a while, so it waits until it is needed.
  let read;
  const columns = () => (read ??= readColumns(table, rows));
  let order = [...rows.keys()];

  // The browser would otherwise put back an old text without telling the script.
  const input = make("input", { type: "search", autocomplete: "off", value: view.query, ariaLabel: "Filter" });
  Object.assign(input, { placeholder: "Filter: words, name=value, name>value", title: FILTER_HELP, spellcheck: false });
  input.setAttribute("autocapitalize", "none");
  const [message, printed] = [make("output", { className: "quiet" }), make("span", { className: "printed" })];
  const save = make("button", { type: "button", textContent: "Download TSV" });

  function applyFilter() {
    const { kept, why } = filter(view.query, columns());
    rows.forEach((row, place) => (row.hidden = !kept[place]));
    const [count, total] = [kept.filter(Boolean).length, rows.length].map((number) => number.toLocaleString("en"));
    const beyond = "leftOut" in table.dataset ? "Rows that the page leaves out were not searched." : "";
    const isActive = view.query.trim() !== "";
    message.value = isActive ? `${count} of ${total} rows. ${why} ${beyond}`.trim() : "";
    printed.textContent = isActive ? `Filter: ${view.query}` : "";
    save.disabled = why !== "";
  }

  function applyOrder() {
    const place = heads.findIndex((head) => textOf(head) === view.sortedBy);
    if (place < 0) return;
    for (const head of heads) head.removeAttribute("aria-sort");
    heads[place].setAttribute("aria-sort", view.sign > 0 ? "ascending" : "descending");
    order = sortedPlaces(columns()[place], view.sign);
    body.replaceChildren();
    for (const place of order) body.append(rows[place]);
  }

  function change(fields, apply) {
    Object.assign(view, fields);
    apply?.();
    remember();
  }

  const tools = make("div", { className: "tools" });
  if (rows.length > 1) {
    for (const head of heads.filter(textOf)) {
      const sortedBy = textOf(head);
      const sort = () => change({ sortedBy, sign: view.sortedBy === sortedBy ? -view.sign : 1 }, applyOrder);
      head.prepend(sortButton([...head.childNodes].filter((node) => node.nodeName !== "SMALL"), sort));
    }
    input.oninput = () => change({ query: input.value }, applyFilter);
    tools.append(input, printed, message);
    if (view.query) applyFilter();
    if (view.sortedBy) applyOrder();
  }
  save.onclick = () => download(table.dataset.file, columns(), order.filter((place) => !rows[place].hidden));
  tools.append(save);
  frame.before(tools);

  let wasOpen = (fold.open = view.isOpen ?? fold.open);
  fold.addEventListener("toggle", () => fold.open === wasOpen || change({ isOpen: (wasOpen = fold.open) }));
}

// Not a <button>: Chromium does not repeat those in the headers of printed pages.
function sortButton(content, sort) {
  const button = make("span", { tabIndex: 0, onclick: sort });
  button.setAttribute("role", "button");
  button.onkeydown = (event) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    sort();
  };
  button.append(...content);
  return button;
}

const tables = [...document.querySelectorAll("table[data-file]")];
tables.forEach(equip);
tables.forEach(keepFitted);
// A link within the page makes a new entry in the history.
addEventListener("hashchange", remember);
