// What the reader has chosen. It lives in the URL, so links and Back work.
import { element } from "./dom.js";

function parameters(changes) {
  const all = new URLSearchParams(location.hash.slice(1));
  for (const [key, value] of Object.entries(changes)) {
    if (value === null || value === "") {
      all.delete(key);
    } else {
      all.set(key, value);
    }
  }
  return all;
}

export function setting(key) {
  return parameters({}).get(key) || "";
}

// The setting as an index below `count`, or null.
export function indexSetting(key, count) {
  const text = setting(key);
  return /^\d+$/.test(text) && Number(text) < count ? Number(text) : null;
}

export function choose(changes, { replace = false } = {}) {
  history[replace ? "replaceState" : "pushState"](null, "", `#${parameters(changes)}`);
  dispatchEvent(new Event("popstate"));
}

export function link(changes, attributes, ...content) {
  return element("a", { href: `#${parameters(changes)}`, ...attributes }, ...content);
}

// Tests names against the search: a regular expression, or text if it is not one.
export function searchTest() {
  const text = setting("search");
  const plain = (name) => name.toLowerCase().includes(text.toLowerCase());
  try {
    const pattern = new RegExp(text, "i");
    return (name) => plain(name) || pattern.test(name);
  } catch (error) {
    return plain;
  }
}
