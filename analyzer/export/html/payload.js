// Reads the data that payload.h describes.

class Reader {
  constructor(bytes) {
    this.bytes = bytes;
    this.at = 0;
  }

  // Reads a varint. It multiplies instead of shifting, because JavaScript's bit operators keep only
  // 32 bits.
  number() {
    let value = 0;
    for (let scale = 1; ; scale *= 128) {
      const byte = this.bytes[this.at++];
      value += (byte & 127) * scale;
      if (!(byte & 128)) {
        return value;
      }
    }
  }

  // Reads a signed number in zigzag form: 0, -1, 1, -2 and so on.
  difference() {
    const code = this.number();
    return code % 2 ? -(code + 1) / 2 : code / 2;
  }

  section() {
    const size = this.number();
    this.at += size;
    return new Reader(this.bytes.subarray(this.at - size, this.at));
  }

  countNumbers() {
    let count = 0;
    for (let i = 0; i < this.bytes.length; i++) {
      count += this.bytes[i] < 128 ? 1 : 0;
    }
    return count;
  }
}

// Reads the call tree that payload_add_tree() in costs.c wrote. The nodes are in depth-first order,
// so a node's descendants are the nodes after it and before `end[node]`.
function readTree(columns, functionOfSite) {
  const shape = columns.section();
  const newSites = columns.section();
  const size = shape.countNumbers() + 1;
  const [parent, site, func, end] = [0, 0, 0, 0].map(() => new Int32Array(size));
  const callees = Array.from(functionOfSite, () => []);
  const awaitingChild = [0];
  for (let node = 1; node < size; node++) {
    const code = shape.number();
    const above = code & 1 ? awaitingChild[awaitingChild.length - 1] : awaitingChild.pop();
    const known = callees[site[above]];
    if (code >> 2 === known.length) {
      known.push(newSites.number());
    }
    parent[node] = above;
    site[node] = known[code >> 2];
    func[node] = functionOfSite[site[node]];
    if (code & 2) {
      awaitingChild.push(node);
    }
  }
  for (let node = size - 1; node >= 0; node--) {
    end[node] = end[node] || node + 1;
    end[parent[node]] = end[parent[node]] || end[node];
  }
  return { size, parent, site, func, end };
}

// Reads the costs. A cell is the cost of one node of the call tree, in one thread, during one tick.
// Its values, one for each metric, are a row of `values`, which equal cells share.
function readCells(columns, tickCount) {
  const [steps, positions, codes, palette] = [0, 0, 0, 0].map(() => columns.section());
  const count = steps.countNumbers();
  const [node, lane, tick, row] = [0, 0, 0, 0].map(() => new Int32Array(count));
  for (let i = 0, place = 0, position = 0, rows = 0; i < count; i++) {
    const step = steps.number();
    place += step;
    position = positions.number() + (step ? 0 : position);
    node[i] = place;
    lane[i] = position / tickCount;
    tick[i] = position % tickCount;
    row[i] = (codes.number() || ++rows) - 1;
  }
  const values = new Float64Array(palette.countNumbers()).map(() => palette.number());
  return { count, node, lane, tick, row, values };
}

function readFunctions(rows) {
  return rows.map(([name, brief, object, kind]) => ({ name, brief: brief || name, object, kind }));
}

function readSides(column, size) {
  const [base, value] = [0, 0].map(() => new Float64Array(size));
  const significant = new Uint8Array(size);
  for (let node = 0; node < size; node++) {
    base[node] = column.difference() + (node && base[node - 1]);
    value[node] = column.difference() + (node && value[node - 1]);
    significant[node] = column.number();
  }
  return { base, value, significant };
}

function readComparison(columns, { functions, functionOfSite, changes, isJudged }) {
  const tree = readTree(columns, functionOfSite);
  const sides = changes.map((rows) => rows && readSides(columns.section(), tree.size));
  // What to call a change that is not marked.
  const unmarked = isJudged ? "within noise" : "not judged";
  return { unmarked, tree, sides, changes, functionOfSite, functions: readFunctions(functions) };
}

export async function readPayload(base64) {
  const text = atob(base64);
  const packed = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) {
    packed[i] = text.charCodeAt(i);
  }
  const stream = new Response(packed).body.pipeThrough(new DecompressionStream("gzip"));
  const whole = new Reader(new Uint8Array(await new Response(stream).arrayBuffer()));
  const head = JSON.parse(new TextDecoder().decode(whole.section().bytes));
  const columns = whole.section();
  const sites = head.sites.map(([func, file, line]) => ({ func, file, line }));
  return {
    ...head,
    sites,
    functions: readFunctions(head.functions),
    tree: readTree(columns, Int32Array.from(sites, (site) => site.func)),
    cells: readCells(columns, head.tickCount),
    comparison: head.comparison && readComparison(columns, head.comparison),
  };
}
