"use strict";
const PAGE = 300;
const FILTERED_FROM = 8;
const UNITS = { ms: 1e-3 };
const collator = new Intl.Collator("en", { numeric: true });

/** The number in "≥ 1,200 ms" or "<0.01%", or null. */
function numberIn(text) {
  if (text === "unbounded") return Number.MAX_VALUE;
  const found = /(-?[\d,]*\.?\d+(?:e-?\d+)?) ?(ms)?/.exec(text);
  return found && Number(found[1].replaceAll(",", "")) * (UNITS[found[2]] ?? 1) * (text.startsWith("<") ? 0.5 : 1);
}

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function enliven(box) {
  const body = box.querySelector("tbody");
  const headings = [...box.querySelectorAll("th")];
  const isNumeric = headings.map((heading) => heading.classList.contains("n"));
  const written = [...body.rows].map((row) => ({ cells: [...row.cells].map((cell) => cell.textContent), row }));
  const stored = JSON.parse(box.querySelector("script").textContent).map(([cells, exhibit]) => ({ cells, exhibit }));
  let entries = written.concat(stored);
  let shown = PAGE;
  const filter = element("input", { type: "search", placeholder: "Filter", ariaLabel: "Filter the table" });
  const count = element("span", { className: "count" });
  const more = element("button", { type: "button" }, "Show more");

  function build({ cells, exhibit }) {
    const content = (text, at) => (at === 0 && exhibit !== null ? element("a", { href: `#drawing-${exhibit}` }, text) : text);
    const className = (text, at) => (isNumeric[at] ? "n" : text.length < 28 ? "word" : "");
    return element("tr", {}, ...cells.map((text, at) => element("td", { className: className(text, at) }, content(text, at))));
  }

  function show() {
    const words = filter.value.toLowerCase().split(/\s+/).filter(Boolean);
    const text = (entry) => (entry.text ??= entry.cells.join(" ").toLowerCase());
    const matching = entries.filter((entry) => words.every((word) => text(entry).includes(word)));
    body.replaceChildren(...matching.slice(0, shown).map((entry) => (entry.row ??= build(entry))));
    count.textContent = body.rows.length < entries.length ? `${body.rows.length} of ${matching.length} matching rows` : "";
    more.hidden = matching.length <= shown;
  }

  function sortBy(column) {
    const sign = headings[column].ariaSort === "ascending" ? -1 : 1;
    headings.forEach((heading, at) => (heading.ariaSort = at !== column ? null : sign > 0 ? "ascending" : "descending"));
    const keyed = entries.map((entry) => [isNumeric[column] ? numberIn(entry.cells[column]) : entry.cells[column], entry]);
    // What is not known goes last either way.
    const compare = (a, b) => (a === null || b === null ? (a === null) - (b === null) : sign * (isNumeric[column] ? a - b : collator.compare(a, b)));
    entries = keyed.sort(([a], [b]) => compare(a, b)).map(([, entry]) => entry);
    show();
  }

  headings.forEach((heading, column) => {
    heading.replaceChildren(element("button", { type: "button", onclick: () => sortBy(column) }, heading.textContent));
  });
  filter.oninput = show;
  more.onclick = () => ((shown += 5 * PAGE), show());
  if (entries.length >= FILTERED_FROM) box.prepend(element("div", { className: "tools" }, filter, count, more));
  show();
}

document.querySelectorAll(".table").forEach(enliven);

const viewer = element("dialog", { onclick: () => viewer.close() });
document.body.append(viewer);
document.querySelector(".gallery")?.setAttribute("hidden", "");
document.addEventListener("click", (event) => {
  const link = event.target.closest('a[href^="#drawing-"]');
  if (!link) return;
  event.preventDefault();
  const exhibit = document.querySelector(link.hash);
  const title = element("h3", {}, exhibit.querySelector("summary").textContent);
  viewer.replaceChildren(element("button", { type: "button" }, "Close"), title, exhibit.querySelector(".panels").cloneNode(true));
  viewer.showModal();
});
