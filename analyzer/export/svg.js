// Adds zooming and searching to the flame graph that svg.c writes.
const frames = Array.from(document.querySelectorAll(".frame"), (element) => ({
  element,
  name: element.firstChild.textContent.replace(/ \([^(]*\)$/, ""),
  start: Number(element.dataset.start),
  weight: Number(element.dataset.weight),
  y: Number(element.getAttribute("y")),
}));
const searchButton = document.getElementById("search");

function zoom(target) {
  const end = target.start + target.weight;
  for (const { element, start, weight, y } of frames) {
    const left = Math.max(start, target.start);
    const width = Math.min(start + weight, end) - left;
    element.classList.toggle("outside", width <= 0);
    element.classList.toggle("above", y > target.y);
    if (width > 0) {
      element.setAttribute("x", `${100 * (left - target.start) / target.weight}%`);
      element.setAttribute("width", `${100 * width / target.weight}%`);
    }
  }
}

function highlight(text) {
  let count = 0;
  for (const { element, name } of frames) {
    count += element.classList.toggle(
      "match", text !== "" && name.toLowerCase().includes(text.toLowerCase()));
  }
  searchButton.textContent = text ? `Frames with "${text}": ${count}` : "Search";
}

function search() {
  highlight(prompt("Highlight the functions whose names hold:") || "");
}

for (const frame of frames) {
  frame.element.addEventListener("click", () => zoom(frame));
}
searchButton.addEventListener("click", search);
document.addEventListener("keydown", (event) => {
  if (event.key === "/") {
    search();
  } else if (event.key === "Escape") {
    zoom(frames[0]);
    highlight("");
  }
});
highlight("");
document.documentElement.setAttribute("width", "100%");
