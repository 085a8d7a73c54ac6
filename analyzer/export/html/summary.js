// Shows what was run and how good the data is, in the page's header and in the Summary tab.
import { definitions, element } from "./dom.js";
import { formatCount, formatTime, formatValue } from "./format.js";

const MAX_RUNS = 100;

function qualityOf(runs, trials = 1) {
  const sum = (key) => runs.reduce((total, run) => total + run[key], 0) / trials;
  // The percentage is rounded down, so that it is 100% only if every stack is complete.
  const complete = Math.floor(1e4 * sum("completeStacks") / sum("samples")) / 100;
  return [
    ["Elapsed", formatTime(Math.max(...runs.map((run) => run.durationNs)))],
    ["CPU time by the kernel", runs.some((run) => run.cpuNs === null) ? "-" : formatTime(sum("cpuNs"))],
    ["Samples", formatCount(sum("samples"))],
    ["Complete stacks", sum("samples") ? `${complete}%` : "-"],
    ["Lost samples", formatCount(sum("lostSamples"))],
  ];
}

export function drawFigures({ profile, filter, metric, whole, isMeasured, trials }) {
  const runs = profile.runs.filter((run) =>
    (filter.input === null || run.input === filter.input) && (!profile.trialCounts || run.isInTrial));
  const title = metric.title + (filter.range || filter.threads.length ? " in the selection" : "") +
    (trials > 1 ? `, mean of ${trials} runs` : "");
  const figures = definitions([[title, isMeasured ? formatValue(metric, whole) : "-"], ...qualityOf(runs, trials)]);
  Object.assign(figures[0][1], { id: "total" }).dataset.value = whole;
  return figures.map((pair) => element("div", {}, pair));
}

export function summaryView({ profile: { runs, notes } }) {
  return [
    element("h2", {}, "Data quality"),
    element("p", {}, notes.length ? "See the notes at the top of the page." : "There are no notes on this data."),
    ...runs.slice(0, MAX_RUNS).flatMap((run) => [
      element("h2", {}, run.path),
      element("dl", { class: "facts" }, ...definitions([...Object.entries(run.facts), ...qualityOf([run])])),
    ]),
    runs.length > MAX_RUNS ? element("p", {}, `And ${runs.length - MAX_RUNS} more experiments.`) : null,
  ];
}
