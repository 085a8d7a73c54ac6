// The user's choices, such as the tab and the zoom. They are stored in the URL's fragment, so that
// a link reopens the same view and the browser's Back button undoes a choice.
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

// Returns the setting as a number, or null unless it is a whole number below `count`.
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

// Returns a function that says whether a name matches the search. A name matches if it contains the
// search text, or if that text is a regular expression that matches it.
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
