// The drawings of one instance: which plans to show, their zoom, and what each box and arrow says.
/** At a smaller scale, the text of a drawing cannot be read. It scrolls instead. */
const READABLE_SCALE = 0.85;
const ZOOM_STEP = 1.25;
const [LEAST_SCALE, MOST_SCALE] = [0.05, 4];

function enlivenViewer(viewer) {
  const choice = viewer.querySelector("select");
  const views = [...viewer.querySelectorAll(".view")];
  const hint = viewer.querySelector(".hint");
  const help = hint.textContent;
  const panes = () => [...views[choice.selectedIndex].querySelectorAll(".plan")];
  const fullSize = (pane) => pane.querySelector("svg").viewBox.baseVal;
  const fittingScale = () => Math.min(1, ...panes().map((pane) => pane.clientWidth / fullSize(pane).width));
  let scale = 1;

  /** The middle of each pane stays where it is. */
  function zoom(wanted) {
    const before = scale;
    scale = Math.min(Math.max(wanted, LEAST_SCALE), MOST_SCALE);
    for (const pane of panes()) {
      const left = ((pane.scrollLeft + pane.clientWidth / 2) * scale) / before;
      const top = ((pane.scrollTop + pane.clientHeight / 2) * scale) / before;
      pane.querySelector("svg").style.width = `${Math.floor(scale * fullSize(pane).width)}px`;
      pane.scrollTo(left - pane.clientWidth / 2, top - pane.clientHeight / 2);
    }
  }

  function explain(part) {
    viewer.querySelector(".explained")?.classList.remove("explained");
    part?.classList.add("explained");
    hint.textContent = part ? part.querySelector("title").textContent.replaceAll("\n", " · ") : help;
  }

  function step(pane, by) {
    // An arrow and its label have the same hint. The label comes later, and stands for both.
    const titles = [...pane.querySelectorAll("g > title")];
    const parts = [...new Map(titles.map((title) => [title.textContent, title.parentElement])).values()];
    const current = parts.findIndex((part) => part.matches(".explained"));
    const next = parts.at((current < 0 && by < 0 ? -1 : current + by) % parts.length);
    explain(next);
    next?.scrollIntoView({ block: "nearest", inline: "nearest" });
  }

  function show() {
    views.forEach((view, at) => (view.hidden = at !== choice.selectedIndex));
    explain(null);
    const { classList } = views[choice.selectedIndex];
    classList.remove("upright");
    classList.toggle("upright", fittingScale() < READABLE_SCALE);
    zoom(Math.max(fittingScale(), READABLE_SCALE));
    // Much of a drawing is empty, so it opens on its first box. The other pane follows.
    const [pane] = panes();
    const box = pane.querySelector("g:has(> title) rect")?.getBoundingClientRect();
    if (!box) return;
    const frame = pane.getBoundingClientRect();
    const offset = (start, size) => box[start] + box[size] / 2 - frame[start] - frame[size] / 2;
    pane.scrollBy(offset("left", "width"), offset("top", "height"));
  }

  const actions = {
    "+": () => zoom(scale * ZOOM_STEP),
    "=": () => zoom(scale * ZOOM_STEP),
    "-": () => zoom(scale / ZOOM_STEP),
    0: () => zoom(fittingScale()),
    n: (pane) => step(pane, 1),
    p: (pane) => step(pane, -1),
  };

  viewer.onkeydown = (event) => {
    const action = actions[event.key.toLowerCase()];
    // Those keys belong to the browser, and to the list.
    if (!action || event.ctrlKey || event.metaKey || event.altKey || event.target === choice) return;
    event.preventDefault();
    action(event.target.closest(".plan") ?? panes()[0]);
  };
  viewer.onclick = ({ target }) => {
    if (target.dataset.key) actions[target.dataset.key]();
    else if (target.closest(".plan")) explain(target.closest("g:has(> title)"));
  };
  choice.onchange = () => {
    const address = new URL(location);
    address.searchParams.set("plans", choice.value);
    history.replaceState(history.state, "", address);
    show();
  };

  for (const pane of viewer.querySelectorAll(".plan")) {
    const name = pane.ariaLabel.split(":")[0].replace(/[^\p{L}\p{N}]+/gu, "-");
    const link = element("a", { download: `plan-${name}.svg` }, "SVG");
    offer(link, svgText(pane.querySelector("svg")));
    pane.previousElementSibling.append(element("span", { className: "downloads" }, link));
    // A node has the same place in both plans, so they move together.
    pane.onscroll = () => panes().forEach((other) => other !== pane && other.scrollTo(pane.scrollLeft, pane.scrollTop));
  }
  const stated = new URLSearchParams(location.search).get("plans");
  choice.selectedIndex = Math.max(0, [...choice.options].findIndex((option) => option.value === stated));
  show();
}
