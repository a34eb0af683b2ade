// Draws the charts with D3. Every value and interval arrives computed; only the scales are chosen here.

const STRIP_INSET = 18;
const [LABEL_HEIGHT, LABEL_GAP, CROWD] = [15, 14, 70];
const SYMBOLS = [0, 3, 5, 2].map((number) => d3.symbolsFill[number]); // circle, square, triangle, diamond
const plain = (value) => value.toLocaleString("en", { maximumSignificantDigits: 6 });
const TICK_FORMATS = {
  points: (value) => `${value > 0 ? "+" : value < 0 ? "−" : ""}${plain(Math.abs(value) * 100)}`,
  percent: (value) => `${plain(value * 100)}%`,
  seconds: (value) => (value && value < 1 ? `${plain(value * 1000)} ms` : `${plain(value)} s`),
  dollars: (value) => `$${plain(value)}`,
  count: plain,
};

const specOf = (node) => JSON.parse(node.dataset.chart);
const axes = new Map();

/** The unit and the domain that the strips of one figure share. */
function axisOf(figure) {
  if (!axes.has(figure)) {
    const axis = JSON.parse(figure.dataset.axis);
    const specs = [...figure.querySelectorAll("tr:not([hidden]) [data-chart]")].map(specOf);
    const ends = specs.flatMap((spec) => spec.bounds ?? spec.parts?.reduce((sum, part) => sum + part.size, 0) ?? []);
    const band = (axis.margin ?? 0) * 1.5;
    const domain = ["percent", "share"].includes(axis.unit) ? [0, 1] : d3.extent([-band, band, 1e-4, ...ends]);
    axes.set(figure, { ...axis, domain });
  }
  return axes.get(figure);
}

function canvas(node, height) {
  const svg = d3.select(fill(node)).append("svg");
  return svg.attr("viewBox", [0, 0, node.clientWidth, height]).attr("aria-hidden", true);
}

function shape(parent, tag, attributes) {
  const added = parent.append(tag);
  for (const [name, value] of Object.entries(attributes)) added.attr(name, value);
  return added;
}

// The table beside each chart holds the same links, so these stay out of the keyboard's way.
const linked = (svg, href, colour) => shape(svg, "a", { href, class: colour, tabindex: -1 });

function drawStrip(node, spec) {
  const axis = axisOf(node.closest("figure"));
  const [width, height] = [node.clientWidth, node.clientHeight];
  const x = d3.scaleLinear(axis.domain, [STRIP_INSET, width - STRIP_INSET]).nice();
  const ticks = x.ticks(Math.max(3, width / (axis.unit === "seconds" ? 110 : 80)));
  const svg = canvas(node, height);
  if (spec.kind === "axis") {
    const labels = d3.axisBottom(x).tickValues(ticks).tickFormat(TICK_FORMATS[axis.unit]).tickSize(0);
    return shape(svg, "g", { class: "axis", transform: `translate(0,${height - 21})` }).call(labels);
  }
  if (axis.margin) {
    shape(svg, "rect", { class: "band", x: x(-axis.margin), width: x(axis.margin) - x(-axis.margin), height });
  }
  for (const tick of axis.unit === "share" ? [] : ticks) {
    const kind = tick === 0 && axis.unit === "points" ? "zero" : "grid";
    shape(svg, "line", { class: kind, x1: x(tick), x2: x(tick), y2: height });
  }
  return spec.kind === "stack" ? drawStack(svg, spec, x, height / 2) : drawInterval(svg, node, spec, x, height / 2);
}

function drawInterval(svg, node, { value, bounds, colour }, x, y) {
  const mark = linked(svg, node.dataset.href, colour);
  shape(mark, "line", { class: "interval", x1: x(bounds[0]), x2: x(bounds[1]), y1: y, y2: y });
  shape(mark, "circle", { class: "point", cx: x(value), cy: y, r: y > 18 ? 5.5 : 4.5 });
}

function drawStack(svg, { parts }, x, y) {
  let start = 0;
  for (const { size, colour, href } of parts) {
    const width = Math.max(1, x(start + size) - x(start) - 1);
    shape(linked(svg, href, colour), "rect", { class: "segment", x: x(start), y: y - 7, width, height: 14, rx: 1.5 });
    start += size;
  }
}

/** Each axis has its `values` and its `unit`. `margins` are at the left and at the right. */
function drawAxes(node, across, up, label, margins) {
  const [width, height] = [node.clientWidth, node.clientHeight];
  const [left, right, top, bottom] = [margins[0], width - margins[1], 14, height - 42];
  const x = d3.scaleLinear([0, Math.max(...across.values) * 1.08 || 1], [left, right]).nice();
  const y = d3.scaleLinear(d3.extent(up.values), [bottom, top]).nice(5);
  const svg = canvas(node, height);
  const rates = d3.axisLeft(y).ticks(5).tickFormat(TICK_FORMATS[up.unit]).tickSize(left - right).tickPadding(8);
  const amounts = d3.axisBottom(x).ticks(width / 130).tickFormat(TICK_FORMATS[across.unit]).tickSize(0).tickPadding(9);
  shape(svg, "g", { class: "axis", transform: `translate(${left},0)` }).call(rates);
  shape(svg, "g", { class: "axis", transform: `translate(0,${bottom})` }).call(amounts);
  shape(svg, "text", { class: "title", x: right, y: height - 4 }).text(label);
  return { svg, x, y };
}

function drawSpot({ svg, x, y }, point, number, shift = 0) {
  const spot = { ...point, x: x(point.x) + shift, y: y(point.y) };
  const mark = linked(svg, point.href, point.colour);
  const symbol = d3.symbol(SYMBOLS[number % SYMBOLS.length], 100);
  shape(mark, "line", { class: "interval", x1: spot.x, x2: spot.x, y1: y(point.bounds[0]), y2: y(point.bounds[1]) });
  shape(mark, "path", { class: "point", d: symbol(), transform: `translate(${spot.x},${spot.y})` });
  return spot;
}

function drawScatter(node, { points, unit, label }) {
  const up = { values: points.flatMap((point) => point.bounds), unit: "percent" };
  const plot = drawAxes(node, { values: points.map((point) => point.x), unit }, up, label, [42, 28]);
  drawLabels(plot.svg, points.map((point, number) => drawSpot(plot, point, number)), node.clientWidth);
}

/** The lines stand a little apart, so that no interval hides another. */
function drawLines(node, { lines, unit, label }) {
  const all = lines.flatMap((line) => line.points);
  const up = { values: [0, ...(unit === "percent" ? [1] : all.flatMap((point) => point.bounds))], unit };
  const margins = [unit === "percent" ? 42 : 58, Math.min(110, node.clientWidth / 5)];
  const plot = drawAxes(node, { values: all.map((point) => point.x), unit: "count" }, up, label, margins);
  const ends = lines.map(({ name, colour, points }, number) => {
    const path = shape(plot.svg, "path", { class: `curve ${colour}` });
    const shift = (number - (lines.length - 1) / 2) * 5;
    const spots = points.map((point) => drawSpot(plot, { ...point, name, colour }, number, shift));
    path.attr("d", `M${spots.map((spot) => [spot.x, spot.y]).join("L")}`);
    return spots.at(-1);
  });
  drawLabels(plot.svg, ends, node.clientWidth);
}

/** Each beside its crowd of points, and below any label that is there already: mcp and native often coincide. */
function drawLabels(svg, spots, width) {
  const placed = [];
  for (const spot of spots.sort((a, b) => a.y - b.y)) {
    const label = linked(svg, spot.href, spot.colour);
    const text = shape(label, "text", { class: "label" }).text(printable(spot.name));
    const length = text.node().getComputedTextLength();
    const near = spots.filter((other) => Math.abs(other.x - spot.x) < CROWD && Math.abs(other.y - spot.y) < CROWD);
    const [first, last] = d3.extent(near, (other) => other.x);
    const isLeft = last + LABEL_GAP + length > width;
    const box = { x: isLeft ? Math.max(0, first - LABEL_GAP - length) : last + LABEL_GAP, y: spot.y, length };
    const overlaps = (other) =>
      Math.abs(other.y - box.y) < LABEL_HEIGHT && other.x < box.x + length && box.x < other.x + other.length;
    while (placed.some(overlaps)) box.y += 1;
    placed.push(box);
    text.attr("x", box.x).attr("y", box.y + 4);
    const end = isLeft ? box.x + length + 3 : box.x - 3;
    if (near.length > 1) shape(label, "line", { class: "leader", x1: spot.x, y1: spot.y, x2: end, y2: box.y });
  }
}

function drawChart(node) {
  if (!node.clientWidth) return;
  const spec = specOf(node);
  if (spec.kind === "scatter") drawScatter(node, spec);
  else if (spec.kind === "lines") drawLines(node, spec);
  else drawStrip(node, spec);
}

function unfold(button) {
  const figure = button.closest("figure");
  for (const row of figure.querySelectorAll("tr[hidden]")) row.hidden = false;
  button.remove();
  axes.delete(figure);
  figure.querySelectorAll("[data-chart]").forEach(drawChart);
}

function startCharts() {
  const observer = new ResizeObserver((entries) => entries.forEach((entry) => drawChart(entry.target)));
  for (const node of document.querySelectorAll("[data-chart]")) observer.observe(node);
  for (const button of document.querySelectorAll(".unfold")) button.onclick = () => unfold(button);
  addEventListener("beforeprint", () => document.querySelectorAll(".unfold").forEach(unfold));
  matchMedia("print").onchange = () => document.querySelectorAll("[data-chart]").forEach(drawChart);
}
