"use strict";
// The address holds each table's filters and order, and the open drawing. So Back, a reload and a link all show the same.
const PAGE = 300;
const FILTERED_FROM = 8;
const collator = new Intl.Collator("en", { numeric: true });

/** The number in "≥ 1,200 ms" or "<0.01%", in seconds or percent, or null. */
function numberIn(text) {
  if (text === "unbounded") return Number.MAX_VALUE;
  const found = /(-?[\d,]*\.?\d+(?:e-?\d+)?) ?(ms)?/.exec(text);
  return found && Number(found[1].replaceAll(",", "")) * (found[2] ? 1e-3 : 1) * (text.startsWith("<") ? 0.5 : 1);
}

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** Whether a cell passes a column's filter: words that it must hold, or a comparison such as ">5". */
function matcher(filter, isNumeric) {
  const [, operator, operand] = (isNumeric && /^\s*([<>]=?|=)(.*)/.exec(filter)) || [];
  if (!operator) {
    const words = filter.toLowerCase().split(/\s+/).filter(Boolean);
    return ({ text }) => words.every((word) => text.toLowerCase().includes(word));
  }
  const limit = numberIn(operand.trim());
  const sign = (value) => (value < limit ? "<" : value > limit ? ">" : "=");
  return ({ value }) => limit === null || (value !== null && operator.includes(sign(value)));
}

/** Adds sorting and filters to a table, and returns what brings it in step with the address. */
function enliven(box) {
  const name = box.id.slice("table-".length);
  const body = box.querySelector("tbody");
  const headings = [...box.querySelectorAll("th")];
  const titles = headings.map((heading) => heading.textContent);
  const isNumeric = headings.map((heading) => heading.classList.contains("n"));
  const cell = (text, at, value, exponent) => ({ text, exponent, value: isNumeric[at] ? Number(value) || numberIn(text) : text });
  const written = [...body.rows].map((row) => ({
    cells: [...row.cells].map((it, at) => cell(it.textContent, at, it.dataset.value)),
    unproved: row.classList.contains("unproved"),
    link: row.querySelector("a"),
    row,
  }));
  const stored = JSON.parse(box.querySelector("script").textContent).map(([cells, unproved, link]) => ({
    cells: cells.map((it, at) => (Array.isArray(it) ? cell(it[0], at, it[2], it[1]) : cell(it, at))),
    unproved,
    link,
  }));
  const entries = written.concat(stored);
  const controls = new Map();
  const count = element("span", { className: "count" });
  const more = element("button", { type: "button" }, "Show more");
  let shown = PAGE;
  let order = "";

  function build({ cells, link }) {
    const content = ({ text, exponent }, at) =>
      at === 0 && link ? [element("a", { href: link }, text)] : [text, exponent ? element("sup", {}, exponent) : ""];
    return element("tr", {}, ...cells.map((it, at) => element("td", { className: isNumeric[at] ? "n" : "" }, ...content(it, at))));
  }

  const valueOf = (key) => {
    const input = controls.get(key);
    return input?.type === "checkbox" ? (input.checked ? "yes" : "") : (input?.value ?? "");
  };

  function show() {
    const anywhere = matcher(valueOf("all"), false);
    const filters = titles.map((title, at) => [at, valueOf(title)]).filter(([, filter]) => filter);
    const tests = filters.map(([at, filter]) => [at, matcher(filter, isNumeric[at])]);
    const [unproved, drawn] = [valueOf("unproved"), valueOf("drawn")];
    const matching = entries.filter(
      (entry) =>
        (!unproved || entry.unproved) &&
        (!drawn || entry.link) &&
        tests.every(([at, passes]) => passes(entry.cells[at])) &&
        anywhere({ text: (entry.text ??= entry.cells.map((it) => it.text).join(" ")) }),
    );
    const [sign, column] = [order.startsWith("-") ? -1 : 1, titles.indexOf(order.replace(/^-/, ""))];
    // What is not known goes last either way.
    const compare = (a, b) => (a === null || b === null ? (a === null) - (b === null) : sign * (isNumeric[column] ? a - b : collator.compare(a, b)));
    if (column >= 0) matching.sort((a, b) => compare(a.cells[column].value, b.cells[column].value));
    headings.forEach((heading, at) => (heading.ariaSort = at !== column ? null : sign > 0 ? "ascending" : "descending"));
    body.replaceChildren(...matching.slice(0, shown).map((entry) => (entry.row ??= build(entry))));
    for (const it of body.querySelectorAll("td:not([data-heading])")) {
      it.dataset.heading = titles[it.cellIndex];
      // A browser would break a short name at its hyphens.
      it.classList.toggle("word", /^\S{1,22}$/.test(it.textContent));
    }
    const part = matching.length > shown ? `the first ${shown} of ` : "";
    count.textContent = matching.length < entries.length ? `${part}${matching.length} matching rows, of ${entries.length}` : `${part}${entries.length} rows`;
    more.hidden = matching.length <= shown;
  }

  function save() {
    const address = new URL(location);
    for (const [key, value] of [["order", order], ...[...controls.keys()].map((key) => [key, valueOf(key)])]) {
      if (value) address.searchParams.set(`${name}.${key}`, value);
      else address.searchParams.delete(`${name}.${key}`);
    }
    history.replaceState(history.state, "", address);
    show();
  }

  function control(key, properties) {
    // A browser that refilled a field by itself would leave the table unfiltered.
    controls.set(key, element("input", { autocomplete: "off", oninput: save, ...properties }));
    return controls.get(key);
  }

  const isLong = entries.length >= FILTERED_FROM || box.classList.contains("marked");
  headings.forEach((heading, at) => {
    const onclick = () => ((order = order === titles[at] ? `-${titles[at]}` : titles[at]), save());
    heading.replaceChildren(element("button", { type: "button", onclick }, titles[at]));
    const placeholder = isNumeric[at] ? ">0" : "filter";
    if (isLong) heading.append(control(titles[at], { type: "text", placeholder, ariaLabel: `Filter by ${titles[at]}` }));
  });
  more.onclick = () => ((shown += 5 * PAGE), show());
  if (isLong) {
    const choice = (key, label) => element("label", {}, control(key, { type: "checkbox", name: key }), ` ${label}`);
    const choices = box.classList.contains("marked") ? [choice("unproved", "Unproved only"), choice("drawn", "With a drawing")] : [];
    const search = control("all", { type: "search", placeholder: "Search all columns", ariaLabel: "Search all columns" });
    box.prepend(element("div", { className: "tools" }, search, ...choices, count, more));
  }

  return (parameters) => {
    const stated = (key) => parameters.get(`${name}.${key}`) ?? "";
    for (const [key, input] of controls) Object.assign(input, input.type === "checkbox" ? { checked: !!stated(key) } : { value: stated(key) });
    order = stated("order");
    if (order || [...controls.keys()].some(stated)) box.closest("details")?.setAttribute("open", "");
    show();
  };
}

/** All changes are made before any width is read, so that the page is laid out once and not for each table. */
function fitTables() {
  const boxes = [...document.querySelectorAll("details[open] .table")];
  boxes.forEach((box) => box.classList.remove("stacked"));
  const scrollers = boxes.map((box) => box.querySelector(".scroller"));
  const tooWide = scrollers.filter((scroller) => scroller.scrollWidth > scroller.clientWidth);
  tooWide.forEach((scroller) => scroller.parentElement.classList.add("stacked"));
}

let pendingFit = 0;
function fitTablesSoon() {
  cancelAnimationFrame(pendingFit);
  pendingFit = requestAnimationFrame(fitTables);
}

const tables = [...document.querySelectorAll(".table")].map(enliven);
const viewer = element("dialog", { onclick: (event) => event.target.matches("dialog, button") && viewer.close() });
document.body.append(viewer);
let wasOpenedHere = false;

const target = () => document.getElementById(location.hash.slice(1));

function followAddress() {
  const parameters = new URLSearchParams(location.search);
  tables.forEach((update) => update(parameters));
  if (target()?.matches("template")) {
    document.getElementById("instances").open = true;
    viewer.replaceChildren(element("button", { type: "button" }, "Close"), target().content.cloneNode(true));
    if (!viewer.open) viewer.showModal();
  } else {
    viewer.close();
    target()?.closest("details")?.setAttribute("open", "");
  }
  fitTables();
}

viewer.onclose = () => {
  if (viewer.open || !target()?.matches("template")) return;
  if (wasOpenedHere) history.back();
  else location.replace("#instances");
};
document.addEventListener("click", (event) => (wasOpenedHere ||= event.target.matches('a[href^="#plans-"]')));
document.addEventListener("toggle", fitTablesSoon, true);
addEventListener("resize", fitTablesSoon);
addEventListener("popstate", followAddress);
addEventListener("pageshow", (event) => event.persisted && followAddress());
followAddress();

let unfoldedForPrint = [];
addEventListener("beforeprint", () => {
  unfoldedForPrint = [...document.querySelectorAll("details:not([open])")];
  unfoldedForPrint.forEach((section) => (section.open = true));
});
addEventListener("afterprint", () => unfoldedForPrint.forEach((section) => (section.open = false)));
