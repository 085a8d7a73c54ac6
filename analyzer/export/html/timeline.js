// The timeline, which has a row of bars for each thread to show the metric over time. Dragging over
// it chooses a range of time for the other views.
import { element, hint, toolbar } from "./dom.js";
import { choose } from "./state.js";

const MAX_LANES = 200;
const MAX_BARS = 500;
const MIN_CELLS_A_BAR = 4;
const LANE_PIXELS = 42;

function secondsAt({ tickNs }, tick) {
  return tick * tickNs / 1e9;
}

// Chooses the busiest threads, keeps them in their original order, and computes their bars. A bar
// covers enough ticks to hold several samples, or its height would mostly show sampling noise.
function laneBars({ profile, filter }) {
  const { cells, lanes, metrics, tickCount } = profile;
  const valueOf = (i) => cells.values[cells.row[i] * metrics.length + filter.metric];
  const [sums, counts] = [0, 0].map(() => new Float64Array(lanes.length));
  for (let i = 0; i < cells.count; i++) {
    sums[cells.lane[i]] += valueOf(i);
    counts[cells.lane[i]]++;
  }
  const active = [...lanes.keys()].filter((lane) => sums[lane] && !lanes[lane].untimed &&
    (filter.input === null || lanes[lane].input === filter.input));
  const shown = active.sort((a, b) => sums[b] - sums[a]).slice(0, MAX_LANES).sort((a, b) => a - b);
  const mostCells = Math.max(...shown.map((lane) => counts[lane]));
  const barCount = Math.max(20, Math.min(MAX_BARS, mostCells / MIN_CELLS_A_BAR));
  const barTicks = Math.ceil(tickCount / barCount);
  const bars = [];
  for (const lane of shown) {
    bars[lane] = new Float64Array(Math.ceil(tickCount / barTicks));
  }
  for (let i = 0; i < cells.count; i++) {
    if (bars[cells.lane[i]]) {
      bars[cells.lane[i]][Math.floor(cells.tick[i] / barTicks)] += valueOf(i);
    }
  }
  const peak = Math.max(...shown.map((lane) => Math.max(...bars[lane])));
  return { shown, bars, barTicks, peak, hiddenCount: active.length - shown.length };
}

function drawBars({ tickCount }, values, { barTicks, peak }) {
  const canvas = element("canvas", { width: tickCount, height: LANE_PIXELS });
  const context = canvas.getContext("2d");
  context.fillStyle = "#ee8543";
  values.forEach((value, bar) => {
    const height = Math.ceil(LANE_PIXELS * value / peak);
    context.fillRect(bar * barTicks, LANE_PIXELS - height, barTicks, height);
  });
  return canvas;
}

function markRange(lanes, { tickCount }, range) {
  lanes.classList.toggle("ranged", Boolean(range));
  if (range) {
    lanes.style.setProperty("--left", `${100 * range.from / tickCount}%`);
    lanes.style.setProperty("--right", `${100 - 100 * range.to / tickCount}%`);
  }
}

// Follows the pointer from a press to its release, and chooses that range of time. A click without
// a drag clears the range.
function startDrag(profile, down) {
  const track = down.currentTarget;
  const { left, width } = track.getBoundingClientRect();
  const tickAt = (event) =>
    Math.round(profile.tickCount * Math.max(0, Math.min(1, (event.clientX - left) / width)));
  const rangeTo = (event) => {
    const [from, to] = [tickAt(down), tickAt(event)].sort((a, b) => a - b);
    return from < to ? { from, to } : null;
  };
  track.setPointerCapture(down.pointerId);
  track.onpointermove = (event) => markRange(track.closest(".lanes"), profile, rangeTo(event));
  track.onpointerup = (event) => {
    const range = rangeTo(event);
    track.onpointermove = null;
    choose({ from: range && secondsAt(profile, range.from), to: range && secondsAt(profile, range.to) });
  };
}

function drawLane({ profile, filter: { threads } }, lane, canvas) {
  const { name, tid } = profile.lanes[lane];
  const isChosen = threads.includes(lane);
  const toggled = isChosen ? threads.filter((other) => other !== lane) : [...threads, lane];
  return element("div", { class: threads.length && !isChosen ? "lane off" : "lane" },
    element("button", {
      "aria-pressed": isChosen,
      "data-focus": `lane ${lane}`,
      click: () => choose({ threads: toggled.join(".") }),
    }, name, element("small", {}, String(tid))),
    element("div", {
      class: "track",
      pointerdown: (event) => event.button === 0 && startDrag(profile, event),
    }, canvas));
}

function drawAxis(profile) {
  const step = [1, 2, 5, 10, 20, 50, 100].find((ticks) => profile.tickCount <= 10 * ticks);
  const marks = [];
  for (let tick = 0; tick < 0.95 * profile.tickCount; tick += step) {
    marks.push(element("span", { style: `left: ${100 * tick / profile.tickCount}%` },
      `${secondsAt(profile, tick)} s`));
  }
  return element("div", { class: "axis" }, marks);
}

function rangeField({ profile, filter: { range } }, key, label, fallback) {
  return element("label", {}, `${label} `, element("input", {
    id: key,
    inputmode: "decimal",
    "data-focus": key,
    placeholder: `${secondsAt(profile, fallback)} s`,
    value: range && secondsAt(profile, range[key]),
    change: (event) => {
      const { value } = event.target;
      // Choosing redraws the field, so wait until Tab has moved the focus out of it.
      setTimeout(() => choose({ [key]: value }));
    },
  }));
}

export function drawTimeline(costs) {
  const { profile, filter } = costs;
  const layout = laneBars(costs);
  const lanes = element("div", { class: "lanes" }, layout.shown.map((lane) =>
    drawLane(costs, lane, drawBars(profile, layout.bars[lane], layout))));
  markRange(lanes, profile, filter.range);
  return [
    toolbar(element("b", {}, "Timeline"),
      hint("Drag over a range, or click a thread, to filter.",
        layout.hiddenCount ? ` ${layout.hiddenCount} quieter threads count, but are not drawn.` : ""),
      rangeField(costs, "from", "From", 0), rangeField(costs, "to", "to", profile.tickCount),
      element("button", {
        id: "clear",
        disabled: filter.range || filter.threads.length ? null : "",
        click: () => choose({ from: null, to: null, threads: null }),
      }, "Clear")),
    lanes,
    drawAxis(profile),
  ];
}
