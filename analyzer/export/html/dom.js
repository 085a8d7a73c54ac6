// Helpers that create DOM elements. A string always becomes a text node, so a name from the profile
// cannot inject markup.

// Creates an element. An attribute whose value is null is left out, and one whose value is a
// function is added as the listener for the event of that name.
export function element(tag, attributes, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") {
      made.addEventListener(name, value);
    } else if (value !== null) {
      made.setAttribute(name, value);
    }
  }
  children.flat().filter((child) => child !== null).forEach((child) => made.append(child));
  return made;
}

export function byId(id) {
  return document.getElementById(id);
}

export function hint(...content) {
  return element("span", { class: "hint" }, ...content);
}

export function toolbar(...content) {
  return element("div", { class: "toolbar" }, ...content);
}

export function definitions(pairs) {
  return pairs.map(([term, value]) => [element("dt", {}, term), element("dd", {}, value)]);
}
