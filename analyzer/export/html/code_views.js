// The tabs that show code: functions, lines, callers and callees, and source.
import { costsByGroup, neighbourCosts } from "./costs.js";
import { element, hint, toolbar } from "./dom.js";
import { formatShare, formatValue } from "./format.js";
import { choose, indexSetting, link, searchTest } from "./state.js";
import { costCell, costColumn, numberColumn, sortedTable, textColumn } from "./table.js";

function costsByFunction(costs) {
  const { sites, functions } = costs.profile;
  return costsByGroup(costs, Int32Array.from(sites, (site) => site.func), functions.length);
}

function costsBySite(costs) {
  const { sites } = costs.profile;
  return costsByGroup(costs, Int32Array.from(sites.keys()), sites.length);
}

function costColumns(costs, { exclusive, inclusive }) {
  return [costColumn(costs, "Exclusive", (row) => exclusive[row]),
    costColumn(costs, "Inclusive", (row) => inclusive[row])];
}

function functionColumn({ functions }, funcOf = (row) => row) {
  const nameOf = (row) => functions[funcOf(row)].name;
  const linked = (row) => link({ view: "callers", function: funcOf(row), site: null }, {}, nameOf(row));
  return textColumn("Function", nameOf, (row) => funcOf(row) ? linked(row) : nameOf(row), "code");
}

function objectColumn({ functions }) {
  return textColumn("Object", (func) => functions[func].object);
}

// Returns the indexes of the values that are not zero, with the largest value first.
function costlyRows(values) {
  return [...values.keys()].filter((row) => values[row]).sort((a, b) => values[b] - values[a]);
}

function formulaColumn({ title, values }) {
  return numberColumn(`Exclusive ${title}`, (func) => values[func] === null ? -Infinity : values[func],
    (func) => values[func] === null ? "-" : values[func].toFixed(3));
}

export function functionsView(costs) {
  const { profile } = costs;
  const sums = costsByFunction(costs);
  const isMatch = searchTest();
  return [sortedTable(
    [...costColumns(costs, sums), ...costs.isFiltered ? [] : profile.formulas.map(formulaColumn),
      functionColumn(profile), objectColumn(profile)],
    costlyRows(sums.inclusive).filter((func) => isMatch(profile.functions[func].name)))];
}

export function linesView(costs) {
  const { sites, files, functions } = costs.profile;
  const sums = costsBySite(costs);
  const isMatch = searchTest();
  const baseNames = files.map(({ path }) => path.split("/").pop());
  const placeOf = (site) => sites[site].file < 0 ? "" : `${baseNames[sites[site].file]}:${sites[site].line}`;
  const linked = (site) => placeOf(site)
    ? link({ view: "source", function: sites[site].func, site }, {}, placeOf(site)) : "no line information";
  return [sortedTable(
    [...costColumns(costs, sums), functionColumn(costs.profile, (site) => sites[site].func),
      textColumn("Line", placeOf, linked)],
    costlyRows(sums.inclusive).filter((site) =>
      isMatch(functions[sites[site].func].name) || isMatch(placeOf(site))))];
}

function chosenFunction(costs) {
  return indexSetting("function", costs.profile.functions.length) ||
    costlyRows(costsByFunction(costs).exclusive)[0];
}

export function callersView(costs) {
  const { profile, metric, whole } = costs;
  const func = chosenFunction(costs);
  const { callers, callees, own } = neighbourCosts(costs, func);
  const inclusive = callers.reduce((sum, value) => sum + value, 0);
  const panel = (id, title, values) => element("section", { id }, element("h2", {}, title),
    costlyRows(values).length
      ? sortedTable([costColumn({ metric, whole: inclusive }, "Attributed", (row) => values[row]),
        functionColumn(profile), objectColumn(profile)], costlyRows(values))
      : hint("None."));
  const amount = (value) => `${formatValue(metric, value)} (${formatShare(value, whole)})`;
  return [
    toolbar(element("b", { class: "code" }, profile.functions[func].name),
      hint(`inclusive ${amount(inclusive)}, exclusive ${amount(own)}`),
      element("button", { click: () => choose({ view: "source", function: func }) }, "Source")),
    panel("callers", "Callers", callers),
    panel("callees", "Callees", callees),
  ];
}

// Returns the table rows of one source file. A line that has a cost gets a row even if the report
// does not hold its text.
function sourceRows(costs, file, chosenLine) {
  const { sites, files } = costs.profile;
  const text = new Map(files[file].text);
  sites.filter((site) => site.file === file && !text.has(site.line)).forEach(({ line }) => text.set(line, ""));
  const lines = [...text.keys()].sort((a, b) => a - b);
  const rowOfLine = new Map(lines.map((line, row) => [line, row]));
  const { exclusive, inclusive } = costsByGroup(costs,
    Int32Array.from(sites, (site) => site.file === file ? rowOfLine.get(site.line) : -1), lines.length);
  return lines.flatMap((line, row) => [
    row && lines[row - 1] + 1 < line ? element("tr", { class: "gap" }, element("td", { colspan: 4 })) : null,
    element("tr", { class: line === chosenLine ? "chosen" : null, "data-line": line },
      costCell(costs, exclusive[row]), costCell(costs, inclusive[row]),
      element("td", { class: "number faint" }, String(line)),
      element("td", { class: "code" }, text.get(line))),
  ]);
}

export function sourceView(costs) {
  const { sites, files, functions } = costs.profile;
  const func = chosenFunction(costs);
  const own = costlyRows(costsBySite(costs).inclusive)
    .filter((site) => sites[site].func === func && sites[site].file >= 0);
  const chosen = indexSetting("site", sites.length);
  const name = element("b", { class: "code" }, functions[func].name);
  if (!own.length) {
    return [toolbar(name, hint("has no line with a cost here. Lines need a build with -g."))];
  }
  const { file, line } = sites[own.includes(chosen) ? chosen : own[0]];
  const { path, remark } = files[file];
  return [
    toolbar(name, hint(path)),
    remark && element("p", { class: "note" }, `Note: ${remark}.`),
    element("div", { class: "source" }, element("table", {},
      element("thead", {}, element("tr", {},
        ["Exclusive", "Inclusive", "Line"].map((title) => element("th", { class: "number" }, title)),
        element("th", {}, "Source"))),
      element("tbody", {}, sourceRows(costs, file, line)))),
  ];
}
