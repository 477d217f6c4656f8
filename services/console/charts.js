// Two small charts. Their text is HTML, so that it keeps its size at any width.
import { h, svg } from "./dom.js";

const frame = (label, top, plot, first, last) =>
  h("figure.chart", { role: "img", "aria-label": label }, h("small", top), plot, h("div.row.spread", h("small", first), h("small", last)));

/** `points` are {label, value}, and `format` writes a value. */
export function barChart(label, points, format) {
  const most = Math.max(...points.map((point) => point.value));
  const bar = (point) => h("div", { title: `${point.label}: ${format(point.value)}` }, h("i", { style: { height: `${(100 * point.value) / (most || 1)}%` } }));
  return frame(label, format(most), h("div.plot.columns", points.map(bar)), points[0].label, points.at(-1).label);
}

/** `series` are {name, values}, with one value for each of `times`. A value holds until the next, and the last until `end`. */
export function stepChart(label, times, end, series, formatTime) {
  const most = series.flatMap((each) => each.values).reduce((a, b) => Math.max(a, b), 1);
  const x = (time) => (1000 * (time - times[0])) / (end - times[0] || 1);
  // Each line is raised a little, so that equal values do not hide one another.
  const line = ({ values }, place) => {
    const y = (value) => 98 - (90 * value) / most - 2 * place;
    return svg(`path.channel-${place % 6}`, { d: `M0 ${y(values[0])}${values.map((value, at) => `H${x(times[at])}V${y(value)}`).join("")}H1000` });
  };
  return [
    frame(label, most, svg("svg.plot", { viewBox: "0 0 1000 100", preserveAspectRatio: "none" }, series.map(line)), formatTime(times[0]), formatTime(end)),
    h("div.row.legend", series.map(({ name, values }, place) => h(`span.key.channel-${place % 6}`, name, " ", h("b", values.at(-1))))),
  ];
}
