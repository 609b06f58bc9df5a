// A bar for each query while their names fit, and for each band of change when they do not. Every bar is a link.
const MOST_NAMED = 15, BANDS_A_SIDE = 5;

// A band is "near_far", as measured from zero. It holds its far end.
function isInBand(change, band) {
  const [near, far] = band.split("_").map(Number), size = change * Math.sign(far);
  return size > Math.abs(near) + UNCHANGED && size <= Math.abs(far) + UNCHANGED;
}

function bandInWords(band) {
  const [near, far] = band.split("_").map(Number);
  return [near, far].sort((a, b) => a - b).map((end) => (end > 0 ? "+" : "") + end).join(" to ");
}

function roundedUp(value) {
  const unit = 10 ** Math.floor(Math.log10(value));
  return Number(([1, 2, 5, 10].find((step) => step * unit >= value - UNCHANGED) * unit).toPrecision(1));
}

function queryBars(rows, view) {
  return rows.map(({ source, judged }) => ({
    name: source.text, size: judged, figure: signed(judged), to: { ...view, band: "", q: source.id },
  }));
}

function bandBars(rows, view) {
  const step = roundedUp(Math.max(-rows[0].judged, rows.at(-1).judged, 0.005) / BANDS_A_SIDE);
  const bars = [];
  for (let at = -BANDS_A_SIDE; at <= BANDS_A_SIDE; at++) {
    const band = [at - Math.sign(at), at].map((steps) => Number((steps * step).toPrecision(3))).join("_");
    const count = rows.filter((row) => isInBand(row.judged, band)).length;
    const to = { ...view, band, q: "", rows: START.rows };
    if (at) bars.push({ name: bandInWords(band), size: count * Math.sign(at), figure: counted(count), to, isChosen: band === view.band });
  }
  return bars.slice(bars.findIndex((bar) => bar.size), bars.findLastIndex((bar) => bar.size) + 1);
}

function drawChart(rows, view) {
  const changed = rows.filter((row) => trend(row.judged)).sort((a, b) => a.judged - b.judged);
  byId("chart").hidden = !changed.length;
  if (!changed.length) return;
  const isNamed = changed.length <= MOST_NAMED;
  const bars = (isNamed ? queryBars : bandBars)(changed, view);
  const end = roundedUp(Math.max(...bars.map((bar) => Math.abs(bar.size)), 0.001));
  const lines = bars.map(({ name, size, figure, to, isChosen }) => {
    const bar = element("span", `bar ${trend(size)}`);
    bar.style.width = `${(50 * Math.abs(size)) / end}%`;
    const line = link(to, "", element("bdi", "", name), element("span", "track", bar), element("span", trend(size), figure));
    line.title = name;
    if (!size) line.removeAttribute("href");
    if (isChosen) line.setAttribute("aria-current", "true");
    return line;
  });
  const ticks = isNamed ? [`-${end}`, "0", `+${end}`] : [`${counted(end)} worse`, "0", `${counted(end)} better`];
  const scale = element("div", "scale quiet", ...ticks.map((tick) => element("span", "", tick)));
  const subject = `change in ${view.metric}${changed.some((row) => row.estimate !== null) ? ", estimated where hits are unjudged" : ""}`;
  const caption = isNamed ? `Each query's ${subject}` : `Number of queries, by their ${subject}`;
  byId("chart").replaceChildren(element("figcaption", "", caption), ...lines, scale);
}
