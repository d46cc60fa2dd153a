// Tables that sort, search and download. Except in print, only one page of rows is in the document.
// Every cell is set as text.

const PAGE_ROWS = 15;
// A search for one position finds the rows within this many bases of it.
const POSITION_FLANK = 250_000;
const collator = new Intl.Collator("en", { numeric: true });
const printMedia = matchMedia("print");
let isPrinting = printMedia.matches;

function formatPValue(logP) {
  if (logP < 3) return String(Number((10 ** -logP).toPrecision(2)));
  const exponent = Math.ceil(logP - 0.0022);
  return `${(10 ** (exponent - logP)).toFixed(1)}e-${exponent}`;
}

// For each kind of column: the content of a cell, and its tooltip.
const CELL_FORMATS = {
  text: (text) => [text],
  prose: (text) => [text],
  locus: ([name, id]) => [element("a", { href: getLocusLink(id) }, name), id],
  names: (names) => [
    names.slice(0, 3).join(", ") + (names.length > 3 ? ` and ${names.length - 3} more` : ""),
    names.join(", "),
  ],
  warning: ([level, ...reasons]) => [
    element("span", { className: `flag ${level}` }, level),
    reasons.join("\n"),
  ],
  count: (count) => [count.toLocaleString("en")],
  number: (value) => [Math.abs(value) < 0.001 && value ? value.toExponential(1) : value.toFixed(3)],
  pvalue: (logP) => [formatPValue(logP)],
  probability: (p) => {
    const bar = element("span", {}, p >= 0.995 ? ">0.99" : p < 0.005 ? "<0.01" : p.toFixed(2));
    bar.style.setProperty("--share", `${100 * p}%`);
    return [bar, String(p)];
  },
};

// A cell of a TSV file. Text that a spreadsheet would run as a formula gets an apostrophe.
function formatField(value, kind) {
  if (value === null) return "NA";
  if (kind === "pvalue") return formatPValue(value);
  if (kind === "rows") return String(value.length);
  if (typeof value === "number") return String(value);
  const text = (kind === "locus" ? value[0] : [value].flat().join(",")).replace(/[\t\r\n]/g, " ");
  return /^[=+\-@]./.test(text) ? `'${text}` : text.replace(/^−$/, "-");
}

// Shows a table in `holder`. `name` is that of its TSV file, and its key in the history's state,
// which keeps its sort, filter and page when the reader comes back to it.
function showTable(holder, { columns, rows }, name) {
  const state = { query: "", sort: null, first: 0, ...history.state?.[name] };
  const findColumn = (title) => columns.findIndex((column) => column.title === title);
  const shown = [...columns.keys()].filter((index) => columns[index].kind !== "hidden");
  const openRows = new Set();
  let found, searchTexts;

  const search = element("input", {
    type: "search",
    placeholder: "Search",
    ariaLabel: "Search the table",
    autocomplete: "off",
    value: state.query,
    oninput: () => update({ query: search.value, first: 0 }),
  });
  const status = element("output");
  const createPager = (label, step) =>
    element("button", { onclick: () => update({ first: state.first + step }) }, label);
  const [back, forward] = [createPager("Previous", -PAGE_ROWS), createPager("Next", PAGE_ROWS)];
  const body = element("tbody");
  const heads = columns.map(({ title, kind, hint }, index) =>
    element("th", { className: kind, title: hint, onclick: () => toggleSort(index) }, element("button", {}, title)));

  function update(changes) {
    Object.assign(state, changes);
    history.replaceState({ ...history.state, [name]: state }, "");
    selectRows();
    draw();
  }

  // The first click puts the most notable rows on top.
  function toggleSort(index) {
    const isDescendingFirst = ["probability", "number", "count", "rows", "warning"].includes(columns[index].kind);
    const isDescending = state.sort?.index === index ? !state.sort.isDescending : isDescendingFirst;
    update({ sort: { index, isDescending }, first: 0 });
  }

  // A row matches a position that it is near, or else a query whose every word it holds.
  function createFilter() {
    const [region, chrom, position] = [parseRegion(state.query), findColumn("Chr"), findColumn("Position")];
    const words = state.query.toLowerCase().replace(/(\d),(?=\d)/g, "$1").split(/\s+/).filter(Boolean);
    const isSearched = (cell) => typeof cell === "string" || Number.isInteger(cell);
    const getText = (row) => row.flat(3).filter(isSearched).join("\n").toLowerCase();
    if (words.length) searchTexts ??= new Map(rows.map((row) => [row, getText(row)]));
    const flank = region?.start === region?.end ? POSITION_FLANK : 0;
    const isNear = (row) =>
      (chrom < 0 || row[chrom]?.toUpperCase() === region.chrom) &&
      row[position] >= region.start - flank &&
      row[position] <= region.end + flank;
    return (row) =>
      (region && row[position] && isNear(row)) || words.every((word) => searchTexts.get(row).includes(word));
  }

  // Empty cells always sort last.
  function selectRows() {
    found = rows.filter(createFilter());
    heads.forEach((head) => head.removeAttribute("aria-sort"));
    if (!state.sort) return;
    const { index, isDescending } = state.sort;
    const { kind } = columns[index];
    heads[index].setAttribute("aria-sort", isDescending ? "descending" : "ascending");
    const getKey = ({ [index]: cell }) =>
      kind === "rows" ? cell.length : Array.isArray(cell) ? cell[0] : kind === "pvalue" ? -cell : cell;
    const compare = (a, b) => (typeof a === "number" ? a - b : collator.compare(a, b));
    const known = found.filter((row) => row[index] !== null);
    known.sort((a, b) => (isDescending ? -1 : 1) * compare(getKey(a), getKey(b)));
    found = known.concat(found.filter((row) => row[index] === null));
  }

  function createCell(row, index) {
    const [{ kind }, value] = [columns[index], row[index]];
    if (kind === "rows") {
      const onclick = () => {
        if (!openRows.delete(row)) openRows.add(row);
        draw();
      };
      const properties = { onclick, ariaExpanded: String(openRows.has(row)), title: "List its variants" };
      return element("td", { className: kind }, element("button", properties, value.length));
    }
    const [content, title = ""] = value === null ? [""] : CELL_FORMATS[kind](value);
    return element("td", { className: kind, title }, content);
  }

  // A row, and below it the table of its details if that is open.
  function createRows(row) {
    const main = element("tr", {}, ...shown.map((index) => createCell(row, index)));
    if (!openRows.has(row)) return [main];
    const index = columns.findIndex(({ kind }) => kind === "rows");
    const nested = element("div", { className: "table" });
    showTable(nested, { columns: columns[index].details, rows: row[index] }, `${name}.${rows.indexOf(row) + 1}`);
    return [main, element("tr", {}, element("td", { className: "nested", colSpan: shown.length }, nested))];
  }

  function draw() {
    const page = isPrinting ? found : found.slice(state.first, state.first + PAGE_ROWS);
    body.replaceChildren();
    for (const row of page) body.append(...createRows(row));
    const range = `${state.first + 1} to ${state.first + page.length} of ${found.length.toLocaleString("en")}`;
    status.value = found.length ? range : "Nothing matches";
    back.disabled = state.first === 0;
    forward.disabled = state.first + PAGE_ROWS >= found.length;
    // Long names break anywhere only if the table would otherwise be wider than the page.
    holder.classList.remove("tight");
    holder.classList.toggle("tight", scroller.scrollWidth > scroller.clientWidth);
  }

  // Every row that matches the search, in the order shown. A locus also gets a column for its ID.
  function download() {
    const formatRow = (row) =>
      columns.flatMap(({ kind }, index) => {
        const field = formatField(row[index], kind);
        return kind === "locus" ? [field, formatField(row[index]?.[1] ?? null, "text")] : [field];
      });
    const header = columns.flatMap(({ title, kind }) => (kind === "locus" ? [title, `${title} ID`] : [title]));
    const lines = [header, ...found.map(formatRow)].map((fields) => fields.join("\t") + "\n");
    saveFile(new Blob(lines, { type: "text/tab-separated-values" }), `${name}.tsv`);
  }

  const header = element("thead", {}, element("tr", {}, ...shown.map((index) => heads[index])));
  const scroller = element("div", { className: "scroll" }, element("table", {}, header, body));
  const pager = rows.length > PAGE_ROWS ? [back, forward] : [];
  const save = element("button", { onclick: download }, "Download TSV");
  holder.replaceChildren(element("div", { className: "controls" }, search, status, ...pager, save), scroller);
  holder.redraw = draw;
  selectRows();
  draw();
}

function setPrinting(value) {
  isPrinting = value;
  if (value) document.querySelectorAll("details").forEach((details) => (details.open = true));
  document.querySelectorAll(".table").forEach((holder) => holder.redraw());
}

addEventListener("beforeprint", () => setPrinting(true));
addEventListener("afterprint", () => setPrinting(printMedia.matches));
printMedia.addEventListener("change", () => setPrinting(printMedia.matches));
