// The tabs that show a flame graph: the plain one, and the differential one of two inputs.
import { costOfMarked } from "./costs.js";
import { element, hint, toolbar } from "./dom.js";
import { calleeFrames, callerFrames, drawFlame, zoomedFrame } from "./flame.js";
import { formatChange, formatShare, formatValue } from "./format.js";
import { choose, searchTest, setting } from "./state.js";
import { numberColumn, sortedTable, textColumn } from "./table.js";

function legend(labels) {
  return Object.entries(labels).map(([kind, label]) => element("span", { class: `key ${kind}` }, label));
}

function searchResult(costs) {
  const isMatch = searchTest();
  const sum = costOfMarked(costs, Uint8Array.from(costs.profile.functions, ({ name }) => isMatch(name)));
  return `Stacks that match: ${formatValue(costs.metric, sum)} (${formatShare(sum, costs.whole)})`;
}

export function flameView(costs, widthPx) {
  const { tree, self, total, metric, whole, profile: { functions } } = costs;
  const isInverted = Boolean(setting("inverted"));
  const graph = {
    key: "zoom",
    functions,
    root: { func: 0, weight: whole, nodes: [0] },
    expand: (frame) => isInverted ? callerFrames(tree, self, frame) : calleeFrames(tree, total, frame),
    describe: ({ weight }) => `${formatValue(metric, weight)} (${formatShare(weight, whole)})`,
    style: ({ func }) => ({ kind: `kind-${functions[func].kind}` }),
  };
  const { func } = zoomedFrame(graph);
  const whenZoomed = (label, changes) =>
    element("button", { disabled: func ? null : "", click: () => choose(changes) }, label);
  return [
    toolbar(
      element("button", {
        id: "invert",
        "aria-pressed": isInverted,
        "data-focus": "invert",
        click: () => choose({ inverted: isInverted ? null : 1, zoom: null }),
      }, "Inverted"),
      whenZoomed("Reset zoom", { zoom: null }),
      whenZoomed("Callers", { view: "callers", function: func }),
      whenZoomed("Source", { view: "source", function: func }),
      hint(setting("search") ? searchResult(costs) : "Click a frame to zoom."),
      legend({ "kind-1": "program", "kind-2": "system libraries", "kind-3": "kernel" })),
    ...drawFlame(graph, widthPx),
  ];
}

function changesTable({ functions, functionOfSite, unmarked }, changes, metric) {
  const isMatch = searchTest();
  const rows = changes.map(([site, base, value, significant]) =>
    ({ name: functions[functionOfSite[site]].name, base, value, significant }));
  return sortedTable([
    numberColumn("Exclusive change", (row) => Math.abs(row.value - row.base),
      (row) => formatChange(metric, row.value - row.base)),
    numberColumn("Before", (row) => row.base, (row) => formatValue(metric, row.base)),
    numberColumn("After", (row) => row.value, (row) => formatValue(metric, row.value)),
    textColumn("Verdict", (row) => row.significant ? "significant" : unmarked),
    textColumn("Function", (row) => row.name, (row) => row.name, "code"),
  ], rows.filter((row) => isMatch(row.name)));
}

// A frame's width is the sum of its costs in both inputs, so that code which ran in only one of
// them is still visible.
export function differenceView({ profile: { comparison, inputs }, filter, metric }, widthPx) {
  if (!comparison.sides[filter.metric]) {
    return [hint(`${metric.title} was not measured in both experiments.`)];
  }
  const { base, value, significant } = comparison.sides[filter.metric];
  const both = base.map((before, node) => before + value[node]);
  const graph = {
    key: "path",
    functions: comparison.functions,
    root: { func: 0, weight: both[0], nodes: [0] },
    expand: (frame) => calleeFrames(comparison.tree, both, frame),
    describe: ({ nodes: [node] }) =>
      `${formatValue(metric, base[node])} → ${formatValue(metric, value[node])} ` +
      `(${formatChange(metric, value[node] - base[node])}, ${significant[node] ? "significant" : comparison.unmarked})`,
    style: ({ nodes: [node] }) => {
      const kind = value[node] > base[node] ? "more" : "less";
      return { kind: significant[node] ? kind : "same", shade: 4 };
    },
  };
  return [
    toolbar(hint(`From ${inputs[0]} to ${inputs[1]}, over all threads and time. Widths are of both together.`),
      legend({ more: "more", less: "less", same: comparison.unmarked })),
    ...drawFlame(graph, widthPx),
    element("h2", {}, "Functions"),
    changesTable(comparison, comparison.changes[filter.metric], metric),
  ];
}
