// Tables that the user can sort. A column has a `title`, a function `value(row)` that gives what to
// sort by, and a function `cell(row)` that creates its cell.
import { element } from "./dom.js";
import { formatCount, formatShare, formatValue } from "./format.js";
import { choose, indexSetting, setting } from "./state.js";

const PAGE_ROWS = 200;

export function costCell({ metric, whole }, value) {
  const share = formatShare(value, whole);
  return element("td", { class: "number cost", style: `--share: ${share}`, "data-value": value },
    value ? [formatValue(metric, value), element("small", {}, share)] : "");
}

export function costColumn(costs, title, value) {
  return { title, value, isNumber: true, cell: (row) => costCell(costs, value(row)) };
}

export function textColumn(title, value, content = value, style = "faint") {
  return { title, value, cell: (row) => element("td", { class: style, title: value(row) }, content(row)) };
}

export function numberColumn(title, value, text) {
  return { title, value, isNumber: true, cell: (row) => element("td", { class: "number" }, text(row)) };
}

// Creates a column's heading. The first click sorts numbers in descending order and text in
// ascending order, and a second click reverses that.
function heading(column, isSorted, isReversed) {
  const direction = Boolean(column.isNumber) === isReversed ? "ascending" : "descending";
  return element("th", { class: column.isNumber ? "number" : null, "aria-sort": isSorted ? direction : null },
    element("button", {
      "data-focus": `sort ${column.title}`,
      click: () => choose({ sort: column.title, reversed: isSorted && !isReversed ? 1 : null }),
    }, column.title));
}

export function sortedTable(columns, rows) {
  const sorted = columns.find((column) => column.title === setting("sort")) || columns[0];
  const isReversed = Boolean(setting("reversed"));
  const sign = Boolean(sorted.isNumber) === isReversed ? 1 : -1;
  rows.sort((first, second) => {
    const [a, b] = [sorted.value(first), sorted.value(second)];
    return sign * ((a > b) - (a < b));
  });
  const limit = indexSetting("rows", Infinity) || PAGE_ROWS;
  const more = element("button", {
    "data-focus": "more",
    click: () => choose({ rows: limit * 5 }, { replace: true }),
  }, `Show more of ${formatCount(rows.length)} rows`);
  return element("div", {},
    element("table", {},
      element("thead", {}, element("tr", {},
        columns.map((column) => heading(column, column === sorted, isReversed)))),
      element("tbody", {}, rows.slice(0, limit).map((row) =>
        element("tr", {}, columns.map((column) => column.cell(row)))))),
    rows.length > limit ? more : null);
}
