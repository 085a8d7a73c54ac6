// Starts the page, and draws it again whenever the URL changes.
import { callersView, functionsView, linesView, sourceView } from "./code_views.js";
import { addUp, chosenFilter, keepsInputsApart } from "./costs.js";
import { byId, element, hint } from "./dom.js";
import { differenceView, flameView } from "./flame_views.js";
import { readPayload } from "./payload.js";
import { choose, link, setting } from "./state.js";
import { drawFigures, summaryView } from "./summary.js";
import { drawTimeline } from "./timeline.js";

const VIEWS = [
  { key: "difference", title: "Difference", draw: differenceView, isUnfiltered: true },
  { key: "flame", title: "Flame graph", draw: flameView },
  { key: "functions", title: "Functions", draw: functionsView },
  { key: "lines", title: "Lines", draw: linesView },
  { key: "callers", title: "Callers and callees", draw: callersView },
  { key: "source", title: "Source", draw: sourceView },
  { key: "summary", title: "Summary", draw: summaryView, isUnfiltered: true },
];
const CARD_PADDING_PX = 30;

// The costs that the page shows. They are computed again only when the filter changes.
let shown = null;

function fill(id, children) {
  byId(id).replaceChildren(...children.filter((child) => child !== null));
}

function drawFiltered(profile) {
  const filter = chosenFilter(profile);
  if (shown && JSON.stringify(filter) === JSON.stringify(shown.filter)) {
    return;
  }
  shown = addUp(profile, filter);
  const command = (profile.runs.find(({ input }) => input === filter.input) || profile.runs[0]).facts.Command;
  document.title = `${command} - erprof`;
  Object.assign(byId("command"), { textContent: command, title: command });
  byId("metric").value = shown.metric.name;
  byId("input").value = filter.input === null ? "" : filter.input;
  fill("figures", drawFigures(shown));
  const scrolled = (document.querySelector(".lanes") || {}).scrollTop;
  fill("timeline", drawTimeline(shown));
  document.querySelector(".lanes").scrollTop = scrolled;
}

function drawPage(profile) {
  const { focus } = document.activeElement.dataset;
  document.documentElement.dataset.theme = setting("theme");
  if (document.activeElement !== byId("search")) {
    byId("search").value = setting("search");
  }
  drawFiltered(profile);

  const views = VIEWS.slice(profile.comparison ? 0 : 1);
  const view = views.find(({ key }) => key === setting("view")) || views[0];
  fill("tabs", views.map(({ key, title }) => link({ view: key, sort: null, reversed: null, rows: null },
    { "aria-current": key === view.key ? "page" : null, "data-focus": key + title }, title)));
  fill("view", shown.whole || view.isUnfiltered
    ? view.draw(shown, byId("view").offsetWidth - CARD_PADDING_PX)
    : [hint(shown.isMeasured ? "Nothing in this selection." : "This experiment did not measure that.")]);

  const focused = [...document.querySelectorAll("[data-focus]")].find(({ dataset }) => dataset.focus === focus);
  if (focused) {
    focused.focus({ preventScroll: true });
  }
  const chosenLine = document.querySelector(".chosen");
  if (chosenLine && chosenLine.getBoundingClientRect().bottom > innerHeight) {
    chosenLine.scrollIntoView({ block: "center" });
  }
}

function switchTheme() {
  const isDark = setting("theme") ? setting("theme") === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  choose({ theme: isDark ? "light" : "dark" }, { replace: true });
}

function pressKey(event) {
  if (event.target.matches("input, select") || event.ctrlKey || event.metaKey || event.altKey) {
    return;
  }
  const tab = /^\d$/.test(event.key) && byId("tabs").children[Number(event.key) - 1];
  if (tab) {
    tab.click();
  } else if (event.key === "/") {
    event.preventDefault();
    byId("search").focus();
  } else if (event.key === "Escape") {
    choose({ zoom: null, path: null });
  }
}

function setUpHeader(profile) {
  const { metrics, inputs, notes } = profile;
  fill("notes", notes.map((note) => element("p", { class: "note" }, note)));
  fill("metric", metrics.map(({ name, title }) => element("option", { value: name }, title)));
  fill("input", [keepsInputsApart(profile) ? null : element("option", { value: "" }, "All experiments"),
    ...inputs.map((path, value) => element("option", { value }, path))]);
  byId("input").hidden = inputs.length < 2;
  byId("metric").onchange = ({ target }) => choose({ metric: target.value });
  byId("input").onchange = ({ target }) => choose({ input: target.value, threads: null });
  byId("search").oninput = ({ target }) => choose({ search: target.value }, { replace: true });
  byId("theme").onclick = switchTheme;
}

readPayload(byId("payload").textContent).then((profile) => {
  setUpHeader(profile);
  addEventListener("popstate", () => drawPage(profile));
  addEventListener("keydown", pressKey);
  drawPage(profile);
}).catch((error) => {
  Object.assign(byId("failure"), {
    hidden: false,
    textContent: `This report cannot be shown: it is damaged, or the browser is too old (${error}).`,
  });
});
