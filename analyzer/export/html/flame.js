// Draws a flame graph. Only frames that are wide enough to see are expanded and drawn, so a large
// profile takes little longer than a small one.
//
// The caller describes the graph with an object that has these members:
//   functions        the names of the functions
//   root             the outermost frame
//   expand(frame)    returns the frames of the next row
//   describe(frame)  returns its cost as text
//   style(frame)     returns its CSS class as `kind`, and optionally a `shade`
//   key              the name of the URL setting that holds the zoom
// A frame has a function `func`, a cost `weight`, and the call tree's `nodes` that it merges.
import { element } from "./dom.js";
import { choose, searchTest, setting } from "./state.js";

const ROW_HEIGHT = 20;
const MIN_FRAME_PX = 3;
const MAX_ROWS = 250;
const MAX_ROWS_ABOVE = 40;

function addToFrame(frames, func, node, weight) {
  let frame = frames.get(func);
  if (!frame) {
    frame = { func, weight: 0, nodes: [], weights: [] };
    frames.set(func, frame);
  }
  frame.weight += weight;
  frame.nodes.push(node);
  return frame;
}

export function calleeFrames(tree, total, { nodes }) {
  const frames = new Map();
  for (const node of nodes) {
    for (let child = node + 1; child < tree.end[node]; child = tree.end[child]) {
      if (total[child]) {
        addToFrame(frames, tree.func[child], child, total[child]);
      }
    }
  }
  return [...frames.values()];
}

// Expands a frame of the inverted graph, whose first row holds the innermost functions.
// `weights[i]` is the self cost of the node from which we walked up to `nodes[i]`.
export function callerFrames(tree, self, { func, nodes, weights }) {
  const frames = new Map();
  const add = (node, weight) => {
    if (node && weight) {
      addToFrame(frames, tree.func[node], node, weight).weights.push(weight);
    }
  };
  if (func === 0) {
    self.forEach((weight, node) => add(node, weight));
  } else {
    nodes.forEach((node, i) => add(tree.parent[node], weights[i]));
  }
  return [...frames.values()];
}

function childrenOf(graph, frame) {
  if (!frame.children) {
    frame.children = graph.expand(frame).sort((a, b) => b.weight - a.weight || a.func - b.func);
    frame.children.forEach((child) => Object.assign(child, { parent: frame }));
  }
  return frame.children;
}

function pathTo(frame) {
  const path = [];
  for (let at = frame; at; at = at.parent) {
    path.push(at);
  }
  return path.reverse();
}

// Returns the frame that is zoomed to. The URL holds the path to it, as function numbers. If the
// filter leaves no cost on a part of that path, the last frame that has some is returned.
export function zoomedFrame(graph) {
  let frame = graph.root;
  for (const func of setting(graph.key).split(".").map(Number)) {
    const child = childrenOf(graph, frame).find((candidate) => candidate.func === func);
    if (!child) {
      break;
    }
    frame = child;
  }
  return frame;
}

function layOut(graph, zoomed, widthPx) {
  const path = pathTo(zoomed);
  path.splice(1, Math.max(0, path.length - MAX_ROWS_ABOVE));
  const boxes = path.map((frame, row) => ({ frame, row, left: 0, width: 1, isAbove: frame !== zoomed }));
  for (let i = boxes.length - 1; i < boxes.length && boxes[i].row < MAX_ROWS; i++) {
    let { left } = boxes[i];
    for (const frame of childrenOf(graph, boxes[i].frame)) {
      const width = frame.weight / zoomed.weight;
      if (width * widthPx < MIN_FRAME_PX) {
        break;
      }
      boxes.push({ frame, row: boxes[i].row + 1, left, width });
      left += width;
    }
  }
  return boxes;
}

function boxToward(boxes, box, key) {
  const inRow = (step) => boxes.filter((other) => other.row === box.row + step);
  const middle = box.left + box.width / 2;
  switch (key) {
    case "ArrowUp": return inRow(-1).filter((other) => other.left <= middle).pop();
    case "ArrowDown": return inRow(1).find((other) => box.isAbove || other.frame.parent === box.frame);
    case "ArrowLeft": return inRow(0).filter((other) => other.left < box.left).pop();
    default: return inRow(0).find((other) => other.left > box.left);
  }
}

// Hashes a name to a number from 0 to 1, so that a function has the same colour everywhere.
function tintOf(name) {
  let hash = 0;
  for (let i = 0; i < name.length; i++) {
    hash = Math.imul(hash + name.charCodeAt(i), 0x9e3779b1);
  }
  return (hash >>> 22) / 1024;
}

function drawBox(graph, box, isZoomed, isMatch, widthPx) {
  const { name, brief } = graph.functions[box.frame.func];
  const tint = tintOf(name);
  const { kind, shade = 6 * (tint * 32 % 1) - 3 } = graph.style(box.frame);
  return element("div", {
    class: `frame ${kind}${box.isAbove ? " above" : ""}${isMatch(name) ? " match" : ""}`,
    role: "button",
    "aria-label": name,
    tabindex: isZoomed ? 0 : -1,
    "data-focus": isZoomed ? "flame" : null,
    style: `left: ${100 * box.left}%; width: calc(${100 * box.width}% - 1px); ` +
      `top: ${box.row * ROW_HEIGHT}px; --tint: ${tint}; --shade: ${shade}%`,
  }, box.width * widthPx > 28 ? brief : "");
}

export function drawFlame(graph, widthPx) {
  const zoomed = zoomedFrame(graph);
  const boxes = layOut(graph, zoomed, widthPx);
  const isMatch = setting("search") ? searchTest() : () => false;
  const boxOf = new Map();
  for (const box of boxes) {
    box.element = drawBox(graph, box, box.frame === zoomed, isMatch, widthPx);
    boxOf.set(box.element, box);
  }

  const detail = element("div", { class: "detail", "aria-live": "polite" });
  const show = ({ frame }) => detail.replaceChildren(element("b", {}, graph.describe(frame)), " ",
    element("span", { class: "code" }, graph.functions[frame.func].name));
  const zoom = ({ frame, element: drawn }) => {
    drawn.dataset.focus = "flame";
    choose({ [graph.key]: pathTo(frame).slice(1).map(({ func }) => func).join(".") });
  };
  const press = (box, event) => {
    if (event.key === "Enter" || event.key === " ") {
      event.preventDefault();
      zoom(box);
    } else if (event.key.startsWith("Arrow") && !event.altKey) {
      event.preventDefault();
      (boxToward(boxes, box, event.key) || box).element.focus();
    }
  };
  const onBox = (act) => (event) => boxOf.has(event.target) && act(boxOf.get(event.target), event);
  const rows = boxes[boxes.length - 1].row + 1;
  show({ frame: zoomed });
  return [
    detail,
    element("div", {
      class: "flame",
      style: `height: ${rows * ROW_HEIGHT}px`,
      mouseover: onBox(show),
      focusin: onBox(show),
      click: onBox(zoom),
      keydown: onBox(press),
    }, boxes.map((box) => box.element)),
    element("p", { class: "note", hidden: rows > MAX_ROWS ? null : "" },
      "Stacks may go deeper than is drawn. Zoom to a frame in the last row to follow them."),
  ];
}
