// The table of queries. It is drawn from `view` alone, and the controls and links only change the address.
let view = START, loadRemote = false;

const ordered = (a, b, direction = 1) => (a === null) - (b === null) || direction * ((a > b) - (a < b));

// As the rules see them: by the estimate where there is one. Without judgments, those that lost their hits lead.
function worstFirst(a, b) {
  const hasHits = (row) => row.source.new.ids.length > 0;
  return fails(b.source) - fails(a.source) || ordered(a.estimate ?? a.change, b.estimate ?? b.change)
    || hasHits(a) - hasHits(b) || ordered(a.overlap, b.overlap);
}

function draw() {
  const members = new Set(groups.get(view.group)?.ids);
  const matching = data.queries
    .filter((query) => (!view.segment || query.segments.includes(view.segment)) && (!view.group || members.has(query.id)))
    .filter(matcherOf(view.text));
  const charted = matching.filter((query) => view.show === "all" || query.moved || fails(query)).map((query) => figuresOf(query, view.metric));
  const rows = charted.filter((row) => !view.band || isInBand(row.judged, view.band));
  const direction = view.order === "ascending" ? 1 : -1;
  rows.sort(view.sort === "worst" ? (a, b) => direction * worstFirst(a, b) : (a, b) => ordered(a[view.sort], b[view.sort], direction));
  drawControls();
  drawChart(charted, view);
  drawCounts(rows, matching.length - charted.length);
  drawRows(rows);
}

function drawControls() {
  for (const control of byId("filters").querySelectorAll("input, select")) {
    if (control.value !== view[control.id]) control.value = view[control.id];
  }
  for (const button of document.querySelectorAll("[data-sort]")) {
    button.parentNode.setAttribute("aria-sort", button.dataset.sort === view.sort ? view.order : "none");
  }
  const narrowed = [
    view.group && (groups.get(view.group)?.name ?? "A group that this report lacks"),
    view.band && `A change of ${bandInWords(view.band)}`,
  ].filter(Boolean);
  byId("narrowed").hidden = !narrowed.length;
  byId("narrowed").replaceChildren(`Only: ${narrowed.join(". ")}. `, link({ ...view, group: "", band: "" }, "", "Clear"));
  byId("table-name").textContent = isScored ? `Scores in ${view.metric}` : "Overlap of the two rankings, where 1 is the same";
}

function drawCounts(rows, still) {
  const count = (kind) => counted(rows.filter((row) => trend(row.judged) === kind).length);
  const moves = rows.some((row) => row.judged !== null) ? `: ${count("down")} worse and ${count("up")} better` : "";
  byId("count").textContent = `${counted(rows.length)} of ${counted(data.queries.length)} ${listed}queries${moves}.`;
  byId("unmoved").hidden = !still;
  byId("unmoved-count").textContent = `${counted(still)} ${listed}${still === 1 ? "query has" : "queries have"} the same ranking on both sides.`;
}

function drawRows(rows) {
  const shown = rows.slice(0, Math.max(Number(view.rows) || 0, PAGE)), open = view.q ?? shown[0]?.source.id;
  byId("more").hidden = shown.length === rows.length;
  byId("more").dataset.rows = shown.length + PAGE;
  let notice = "";
  if (open && !shown.some((row) => row.source.id === open)) {
    const query = data.queries.find((query) => query.id === open);
    if (query) shown.unshift(figuresOf(query, view.metric));
    notice = query ? "The query that the address names comes first, ahead of the list."
      : `This page has no query with the id "${open}".${listed && " It leaves some out, and report.json has them all."}`;
  }
  byId("notice").textContent = notice;
  byId("queries").hidden = !shown.length;
  byId("queries").tBodies[0].replaceChildren(...shown.flatMap((row) => queryRows(row, row.source.id === open)));
}

function queryRows({ source, baseline, candidate, change, estimate }, isOpen) {
  const opener = Object.assign(element("button", "", source.text), { value: source.id });
  const name = element("th", "", opener, ...source.marks.map((mark) => element("span", `mark ${mark}`, mark)));
  const figures = isScored
    ? [element("td", "", fixed(baseline)), element("td", "", fixed(candidate)), element("td", trend(change), signed(change))]
    : [element("td", "", fixed(source.overlap))];
  if (estimate !== null) figures.at(-1).append(element("small", "quiet", `estimated ${signed(estimate)}`));
  const row = element("tr", "", name, ...figures);
  name.scope = "row";
  opener.setAttribute("aria-expanded", isOpen);
  opener.addEventListener("click", () => {
    const { top } = opener.getBoundingClientRect();
    amend({ q: isOpen ? "" : source.id });
    // The query that closed may have been above this one, which must stay under the pointer.
    const drawn = openers().find((button) => button.value === source.id);
    drawn?.focus({ preventScroll: true });
    if (drawn) scrollBy(0, drawn.getBoundingClientRect().top - top);
  });
  return isOpen ? [row, detailRow(source, loadRemote)] : [row];
}

const openers = () => [...byId("queries").querySelectorAll("[aria-expanded]")];

function readAddress() {
  view = viewAt(location.hash);
  draw();
}

// A word that is being typed is one step of the history, and not one for each letter.
function visit(address, isTyping = false) {
  history[isTyping && history.state?.isTyping ? "replaceState" : "pushState"]({ isTyping }, "", address);
  readAddress();
}

const amend = (changes) => visit(addressOf({ ...view, ...changes }), "text" in changes);
const relist = (changes) => amend({ ...changes, q: "", rows: START.rows });

function reveal() {
  const target = (view.q && byId("queries").querySelector("[aria-expanded=true]")) || byId("listing");
  target.focus({ preventScroll: true });
  target.scrollIntoView();
}

// An entry of the history that has a state was seen before, and the browser scrolls back to where the reader was.
function arrive() {
  readAddress();
  if (history.state) return;
  if (location.hash) reveal();
  history.replaceState({}, "");
}

function followLink(event) {
  const address = event.target.closest("a")?.getAttribute("href");
  if (!address || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  visit(address);
  reveal();
}

if (byId("queries")) {
  const segments = [...new Set(data.queries.flatMap((query) => query.segments))].sort();
  for (const name of segments) byId("segment").add(new Option(name, name));
  byId("segment").parentNode.hidden = !segments.length;
  for (const name of data.metrics) byId("metric").add(new Option(name, name));
  byId("filters").addEventListener("input", ({ target: { id, value } }) => {
    if (id === "metric") amend({ metric: value, band: "" });
    else (id === "show" ? amend : relist)({ [id]: value });
  });
  byId("filters").addEventListener("submit", (event) => event.preventDefault());
  byId("show-all").addEventListener("click", () => {
    amend({ show: "all" });
    byId("show").focus();
  });
  byId("pictures")?.addEventListener("click", ({ target }) => {
    loadRemote = !loadRemote;
    target.textContent = loadRemote ? "Hide pictures" : "Show pictures";
    draw();
  });
  byId("more").addEventListener("click", ({ target }) => {
    const before = openers().length;
    amend({ rows: target.dataset.rows });
    (openers()[before] ?? openers().at(-1)).focus();
  });
  for (const button of document.querySelectorAll("[data-sort]")) {
    const { sort } = button.dataset;
    button.addEventListener("click", () => relist({ sort, order: sort === view.sort && view.order === "ascending" ? "descending" : "ascending" }));
  }
  addEventListener("click", followLink);
  addEventListener("popstate", arrive);
  // A browser may put its own remembered values into the controls after the script has run.
  addEventListener("pageshow", drawControls);
  // Firefox goes to the top on a reload.
  addEventListener("load", () => location.hash && !scrollY && reveal());
  arrive();
}
