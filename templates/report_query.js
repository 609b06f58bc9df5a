// One open query: its story, both rankings, and the scores behind them.
function table(className, caption, header, rows) {
  const head = element("thead", "", tableRow("th", header));
  return element("table", className, element("caption", "", ...caption), head, element("tbody", "", ...rows));
}

const tableRow = (tag, cells, className = "") => element("tr", className, ...cells.map((cell) => element(tag, "", cell)));

// Of a query that got better, the hit that gained most. Of any other, the first that fell. The story starts with it.
function documentInQuestion({ old, new: now, fallen, deciding }) {
  if (trend(deciding) !== "up") return fallen[0]?.[0];
  const gains = now.ids.map((id, at) => Math.max(now.grades[at] ?? 0, 0) * (1 / (at + 1) - 1 / (old.ids.indexOf(id) + 1 || Infinity)));
  return now.ids[gains.indexOf(Math.max(...gains, UNCHANGED))];
}

const landing = (query, id) => query.fallen.find(([fallen]) => fallen === id)?.[1];

// A hit that one side's list lacks may be just below it, unless that list is short.
function movement(query, id) {
  const rankIn = (side) => side.ids.indexOf(id) + 1, isWhole = (side) => side.ids.length < data.depth;
  const from = rankIn(query.old), to = rankIn(query.new) || landing(query, id);
  if (!to) return element("span", "down", isWhole(query.new) ? "not found" : `out of top ${query.new.ids.length}`);
  if (!from) return element("span", "up", isWhole(query.old) ? "new" : `into top ${query.old.ids.length}`);
  return from === to ? "" : element("span", `ranks ${trend(from - to)}`, `${from} → ${to}`);
}

function ranking(caption, side, query, loadRemote) {
  const marked = documentInQuestion(query);
  const hitRow = (rank, id, grade) => {
    const row = tableRow("td", [
      rank, hitView({ ...documents.get(id), id, title: titleOf(id) }, { loadRemote }),
      grade ?? element("span", "quiet", "none"), query.old ? movement(query, id) : "",
    ], id === marked ? "marked" : "");
    if (id === marked) row.setAttribute("aria-current", "true");
    return row;
  };
  const rows = side.ids.map((id, at) => hitRow(at + 1, id, side.grades[at]));
  const made = table("ranking", [rows.length ? caption : `${caption}: no hits`], ["#", "Document", "Grade", "Moved"], rows);
  // The document in question shows on both sides, under the list that lacks it.
  if (marked !== undefined && rows.length && !side.ids.includes(marked)) {
    const other = side === query.new ? query.old : query.new;
    made.createTFoot().append(hitRow(landing(query, marked) ?? "–", marked, other.grades[other.ids.indexOf(marked)]));
  }
  return made;
}

function breakdown({ id, baseline, candidate, baseline_score, candidate_score }, query) {
  const names = new Set([...(baseline ?? []), ...(candidate ?? [])].map((part) => part.name));
  const value = (side, name) => {
    const part = side?.find((part) => part.name === name);
    if (!part) return "–";
    const counts = (part.is_factor ? "× " : "") + fixed(part.value, 2);
    return part.own_value === null ? counts : element("span", "", counts, element("small", "quiet", `of ${fixed(part.own_value, 2)}`));
  };
  const rows = [...names].map((name) => tableRow("td", [name, value(baseline, name), value(candidate, name)]));
  const totals = [baseline ? fixed(baseline_score, 2) : "no match", candidate ? fixed(candidate_score, 2) : "no match"];
  // An older report.json has no totals.
  if (totals.some((total) => total !== "–")) rows.push(tableRow("td", ["Total", ...totals], "total"));
  const caption = element("div", id === documentInQuestion(query) ? "marked" : "", hitView({ id, title: titleOf(id) }));
  return table("scores", [caption], ["Score from", "Before", "After"], rows);
}

function detailRow(query, loadRemote) {
  const facts = element("p", "quiet", link({ q: query.id }, "", `Id ${query.id}`));
  for (const segment of query.segments) facts.append(" · ", link({ segment, show: "all", q: "" }, "", segment));
  const sides = [["Baseline", query.old], ["Candidate", query.new]].filter(([, side]) => side);
  const cell = element(
    "td", "", facts, ...query.story.map((sentence) => element("p", "", sentence)),
    element("div", "sides", ...sides.map(([name, side]) => ranking(name, side, query, loadRemote))),
    element("div", "sides", ...query.breakdowns.map((scores) => breakdown(scores, query))),
  );
  cell.colSpan = isScored ? 4 : 2;
  return element("tr", "detail", cell);
}
