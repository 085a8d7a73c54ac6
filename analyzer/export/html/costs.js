// Adds up the chosen metric over the chosen input, threads and range of time.
import { indexSetting, setting } from "./state.js";

// Returns the chosen range of time, or null if none is chosen. It is measured in ticks, the equal
// steps of the timeline, and does not include the tick `to`.
function chosenRange({ tickNs, tickCount }) {
  const tickOf = (key, fallback) => {
    const tick = Math.round(parseFloat(setting(key)) * 1e9 / tickNs);
    return Number.isNaN(tick) ? fallback : Math.max(0, Math.min(tickCount, tick));
  };
  return setting("from") || setting("to") ? { from: tickOf("from", 0), to: tickOf("to", tickCount) } : null;
}

// Whether the inputs are only shown one at a time, and never added up.
export const keepsInputsApart = (profile) =>
  Boolean(profile.comparison || profile.trialCounts) && profile.inputs.length > 1;

export function chosenFilter(profile) {
  const named = profile.metrics.findIndex((metric) => metric.name === setting("metric"));
  const chosenInput = indexSetting("input", profile.inputs.length);
  return {
    metric: named < 0 ? profile.metrics.findIndex((metric) => metric.isDefault) : named,
    input: chosenInput === null && keepsInputsApart(profile) ? 1 : chosenInput,
    threads: setting("threads").split(".").filter((text) => /^\d+$/.test(text)).map(Number),
    range: chosenRange(profile),
  };
}

// Computes the costs of the call tree's nodes under a filter. `self[node]` is the cost of the
// stacks that end at the node, and `total[node]` also includes those that end below it.
export function addUp(profile, filter) {
  const { tree, cells, metrics } = profile;
  const { from, to } = filter.range || { from: 0, to: Infinity };
  const open = Uint8Array.from(profile.lanes, (lane, index) =>
    (filter.input === null || lane.input === filter.input) &&
    (!filter.threads.length || filter.threads.includes(index)) &&
    !(lane.untimed && filter.range));
  const trials = profile.trialCounts ? profile.trialCounts[filter.input || 0] : 1;
  const self = new Float64Array(tree.size);
  for (let i = 0; i < cells.count; i++) {
    if (open[cells.lane[i]] && cells.tick[i] >= from && cells.tick[i] < to) {
      self[cells.node[i]] += cells.values[cells.row[i] * metrics.length + filter.metric] / trials;
    }
  }
  const total = self.slice();
  for (let node = tree.size - 1; node > 0; node--) {
    total[tree.parent[node]] += total[node];
  }
  const metric = metrics[filter.metric];
  return {
    profile, filter, tree, self, total, metric, trials,
    whole: total[0],
    isMeasured: filter.input === null || metric.inputs.includes(filter.input),
    isFiltered: filter.input !== null || filter.threads.length > 0 || filter.range !== null,
  };
}

// Computes exclusive and inclusive costs for groups of sites, such as all the sites of a function.
// A site is one source line of one function, and `groupOfSite` holds -1 for a site in no group. A
// stack that passes through a group several times adds to its inclusive cost only once.
export function costsByGroup({ tree, self, total }, groupOfSite, count) {
  const [exclusive, inclusive] = [0, 0].map(() => new Float64Array(count));
  const countedUntil = new Int32Array(count);
  for (let node = 1; node < tree.size; node = total[node] ? node + 1 : tree.end[node]) {
    const group = groupOfSite[tree.site[node]];
    if (group >= 0) {
      exclusive[group] += self[node];
      if (node >= countedUntil[group]) {
        inclusive[group] += total[node];
        countedUntil[group] = tree.end[node];
      }
    }
  }
  return { exclusive, inclusive };
}

// Divides a function's inclusive cost among its callers and among its callees. A recursive stack
// holds the function several times. As in -callers-callees, its cost goes to the caller of the
// outermost call, and to the callee of the innermost call.
export function neighbourCosts({ profile, tree, self, total }, func) {
  const [callers, callees] = [0, 0].map(() => new Float64Array(profile.functions.length));
  for (let node = 1; node < tree.size; node = tree.func[node] === func ? tree.end[node] : node + 1) {
    if (tree.func[node] === func) {
      callers[tree.func[tree.parent[node]]] += total[node];
    }
  }
  const withoutIt = self.slice();
  let own = 0;
  for (let node = tree.size - 1; node > 0; node--) {
    const above = tree.parent[node];
    if (tree.func[node] === func) {
      own += self[node];
    } else if (tree.func[above] === func) {
      callees[tree.func[node]] += withoutIt[node];
    } else {
      withoutIt[above] += withoutIt[node];
    }
  }
  return { callers, callees, own };
}

// Returns the total cost of the stacks that hold at least one marked function.
export function costOfMarked({ tree, total }, marked) {
  let sum = 0;
  for (let node = 1; node < tree.size; node = marked[tree.func[node]] ? tree.end[node] : node + 1) {
    sum += marked[tree.func[node]] ? total[node] : 0;
  }
  return sum;
}
