// The embedded data, and how its figures and words are read. page.py joins this to hit.js and the other report scripts.
const data = JSON.parse(byId("data").textContent);
const titles = new Map(Object.entries(data.titles));
const documents = new Map(data.documents.map((shown) => [shown.id, shown]));
const groups = new Map(Object.entries(data.groups));
const UNCHANGED = 1e-9;
const isScored = data.metrics.length > 0;
const listed = data.queries.length < data.total ? "listed " : "";

const counted = (number) => number.toLocaleString("en");
const fails = (query) => query.marks.includes("fails");
const titleOf = (id) => titles.get(id) ?? documents.get(id)?.title;
const trend = (change) => (change < -UNCHANGED ? "down" : change > UNCHANGED ? "up" : "");

// A figure too small to show has no sign.
const fixed = (value, digits = 3) => (value === null ? "–" : Number(value.toFixed(digits)).toFixed(digits));
const signed = (change) => (change === null ? "–" : trend(change) ? (fixed(change) > 0 ? "+" : "") + fixed(change) : "0");

// `judged` is the change as the rules see it: by the estimate where there is one.
function figuresOf(source, metric) {
  const at = data.metrics.indexOf(metric);
  const baseline = source.old?.scores[at] ?? null, candidate = source.new.scores[at] ?? null;
  const change = baseline === null || candidate === null ? null : candidate - baseline;
  const estimate = at === 0 ? source.estimate : null;
  const judged = estimate === null ? change : source.deciding;
  return { source, query: source.text.toLowerCase(), baseline, candidate, change, estimate, judged, overlap: source.overlap };
}

// Letters that Unicode does not split into a plain one and an accent.
const PLAIN = { ß: "ss", æ: "ae", œ: "oe", ø: "o", ł: "l", đ: "d", ı: "i", ς: "σ" };
const folded = (text) => text.replace(/["'`´‘’‚“”„«»‹›]/g, "").normalize("NFKD").toLowerCase()
  .replace(/[\u0300-\u036f]/g, "").replace(/[ßæœøłđıς]/g, (letter) => PLAIN[letter]);

// Every word must be in the query's text, spaces aside, or be its id.
function matcherOf(text) {
  const words = folded(text).split(/\s+/).filter(Boolean), whole = words.join("");
  if (!words.length) return () => true;
  return (query) => {
    query.searched ??= [query.text, query.id].map((part) => folded(part).replace(/\s+/g, ""));
    const [letters, id] = query.searched;
    return whole === id || words.every((word) => letters.includes(word) || word === id);
  };
}
