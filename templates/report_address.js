// The reader's place is the address's fragment and nothing else, so a link, a reload and Back all keep it.
const PAGE = 50;
const START = {
  q: null, // the open query's id. With null the first row is open, and with "" none is.
  text: "", segment: "", group: "", band: "",
  show: data.queries.some((query) => query.old) ? "moved" : "all",
  metric: data.metrics[0] ?? "",
  sort: "worst", order: "ascending", rows: String(PAGE),
};
const CHOICES = {
  show: ["moved", "all"],
  metric: data.metrics,
  sort: ["worst", "query", "baseline", "candidate", "change", "overlap"],
  order: ["ascending", "descending"],
};

function viewAt(fragment) {
  const view = { ...START };
  // A "+" that someone typed is part of an id, as in c++.
  for (const [key, value] of new URLSearchParams(fragment.slice(1).replaceAll("+", "%2B"))) {
    if (Object.hasOwn(START, key) && (CHOICES[key]?.includes(value) ?? true)) view[key] = value;
  }
  return view;
}

function addressOf(view) {
  const chosen = Object.entries(view).filter(([key, value]) => value !== START[key]);
  return "#" + new URLSearchParams(chosen).toString().replaceAll("+", "%20");
}

const link = (view, className, ...children) => Object.assign(element("a", className, ...children), { href: addressOf(view) });
