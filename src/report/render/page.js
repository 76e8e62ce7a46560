// The address holds each table's filters and order, and the open drawing. So Back, a reload and a link all show the same.
const PAGE = 300;
const FILTERED_FROM = 8;
const collator = new Intl.Collator("en", { numeric: true });

/** Adds sorting and filters to a table, and returns what brings it in step with the address. */
function enliven(box) {
  const name = box.id.slice("table-".length);
  const body = box.querySelector("tbody");
  const headings = [...box.querySelectorAll("th")];
  const titles = headings.map((heading) => heading.textContent);
  const isNumeric = headings.map((heading) => heading.classList.contains("n"));
  // A filter goes by what is printed. In a law of growth, the number is in the exponent.
  const printedNumber = (base, exponent) => numberIn(exponent && !base.includes("×") ? exponent : base + exponent);
  const cell = (at, base, exponent = "") => ({ base, exponent, text: base + exponent, value: isNumeric[at] ? printedNumber(base, exponent) : base });
  const written = [...body.rows].map((row) => ({
    cells: [...row.cells].map((it, at) => cell(at, it.firstChild?.textContent ?? "", it.querySelector("sup")?.textContent)),
    unproved: row.classList.contains("unproved"),
    link: row.querySelector("a"),
    row,
  }));
  const stored = JSON.parse(box.querySelector("script").textContent).map(([cells, unproved, link]) => ({
    cells: cells.map((it, at) => cell(at, ...[it].flat())),
    unproved,
    link,
  }));
  const entries = written.concat(stored);
  entries.forEach((entry) => (entry.text = entry.cells.map((it) => it.text).join(" ")));
  const controls = new Map();
  const count = element("span", { className: "count" });
  const more = element("button", { type: "button" }, "Show more");
  let shown = PAGE;
  let order = "";

  function build({ cells, link }) {
    const content = ({ base, exponent }, at) =>
      at === 0 && link ? [element("a", { href: link }, base)] : [base, exponent ? element("sup", {}, exponent) : ""];
    return element("tr", {}, ...cells.map((it, at) => element("td", { className: isNumeric[at] ? "n" : "" }, ...content(it, at))));
  }

  const valueOf = (key) => {
    const input = controls.get(key);
    return input?.type === "checkbox" ? (input.checked ? "yes" : "") : (input?.value ?? "");
  };

  function show() {
    const anywhere = wordMatcher(valueOf("all"), entries);
    const filters = titles.map((title, at) => [at, valueOf(title)]).filter(([, filter]) => filter);
    const matcher = (at, filter) => (isNumeric[at] ? numberMatcher(filter) : wordMatcher(filter, entries.map((entry) => entry.cells[at])));
    const tests = filters.map(([at, filter]) => [at, matcher(at, filter)]);
    const [unproved, drawn] = [valueOf("unproved"), valueOf("drawn")];
    const matching = entries.filter(
      (entry) =>
        (!unproved || entry.unproved) &&
        (!drawn || entry.link) &&
        tests.every(([at, passes]) => passes(entry.cells[at])) &&
        anywhere(entry),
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

// Without files beside it, the page holds them. A figure that it shows is its own file.
const heldFiles = JSON.parse(document.getElementById("held-files").textContent);
for (const link of document.querySelectorAll("a[download]")) {
  offer(link, heldFiles[link.download] ?? svgText(link.parentElement.previousElementSibling));
}

const tables = [...document.querySelectorAll(".table")].map(enliven);
const dialog = element("dialog", { onclick: (event) => event.target.matches("dialog, .close") && dialog.close() });
document.body.append(dialog);
let wasOpenedHere = false;

const target = () => document.getElementById(location.hash.slice(1));

/** The address of the drawing that is open, or was until just now. */
let drawing = "";

function openDrawing(template) {
  document.getElementById("instances").open = true;
  dialog.replaceChildren(element("button", { type: "button", className: "close" }, "Close"), template.content.cloneNode(true));
  dialog.ariaLabel = dialog.querySelector("h3").textContent;
  if (!dialog.open) dialog.showModal();
  enlivenViewer(dialog.querySelector(".viewer"));
  // After a link, the browser moves the focus once more.
  setTimeout(() => dialog.querySelector(".view:not([hidden]) .plan").focus({ preventScroll: true }));
  drawing = location.hash;
}

function followAddress() {
  const parameters = new URLSearchParams(location.search);
  tables.forEach((update) => update(parameters));
  if (target()?.matches("template")) {
    openDrawing(target());
  } else {
    dialog.close();
    target()?.closest("details")?.setAttribute("open", "");
    // The table's rows were just replaced, so the browser has lost the link that had the focus.
    const opener = drawing && [...document.links].find((link) => link.hash === drawing);
    if (opener) setTimeout(() => opener.focus());
    drawing = "";
  }
  fitTables();
}

dialog.onclose = () => {
  if (dialog.open || !target()?.matches("template")) return;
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
