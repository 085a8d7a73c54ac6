// Making elements. Strings become text nodes, never markup.

// An attribute that is null is left out, and a function is a listener.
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
