// A cascade's two charts. They share an x axis, which is logarithmic, as most happens early.

import { html, svg } from "./dom.js";

const [WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [380, 180, 52, 16, 14, 24];
const MINUTES = [[0, "0"], [1, "1 min"], [10, "10 min"], [60, "1 h"], [360, "6 h"], [1440, "1 d"],
  [10080, "1 wk"], [43200, "30 d"], [525600, "1 y"]];
const REPOSTS = [0, 2, 10, 100, 1000, 10000, 100000].map((at) => [at, at.toLocaleString("en")]);

export function charts(cascade, model) {
  const { trace, decision } = cascade;
  const timed = trace.every((point) => point.time);
  const at = (point) => (timed ? (Date.parse(point.time) - Date.parse(trace[0].time)) / 60000 : point.reposts);
  const end = Math.max(at(trace.at(-1)), 2);
  const x = (value) => LEFT + (Math.log1p(value) / Math.log1p(end)) * (WIDTH - LEFT - RIGHT);
  const ticks = () => (timed ? MINUTES : REPOSTS).filter(([value]) => value <= end)
    .filter(([value], index, all) => !index || x(value) - x(all[index - 1][0]) > 26)
    .map(([value, text]) => svg("text", { x: x(value), y: HEIGHT - 6, class: "middle" }, text));
  const line = (share) => [
    svg("polyline", { class: "line", points: trace.map((point) => `${x(at(point))},${y(share(point))}`).join(" ") }),
    trace.map((point) => svg("circle", { class: "dot", cx: x(at(point)), cy: y(share(point)), r: 2 })),
  ];

  const [benign, ...rumors] = model.classes.map((name) => model.thresholds[name]);
  const decided = decision && trace.find((point) => point.reposts === decision.after_reposts);
  const probability = [
    band("warn", Math.min(...rumors), 1), band("track", 0, 1 - benign),
    levels(["0%", "50%", "100%"]), ticks(), line((point) => point.probability),
    decided && svg("circle", { class: "decision", cx: x(at(decided)), cy: y(decided.probability), r: 7 }),
  ];
  const most = 2 * Math.ceil(Math.max(cascade.reposts_seen, 1) / 2);
  const spread = [levels([0, most / 2, most].map((n) => n.toLocaleString("en"))), ticks(), line((point) => point.reposts / most)];
  const along = timed ? "Against the time since the source." : "Against reposts, as some have no time.";
  return html("div", { class: "pair" },
    figure("Probability of a rumor", `${along} ${decided ? "The ring is the decision." : ""}`, probability),
    timed && figure("Spread", "Reposts so far.", spread));
}

const y = (share) => TOP + (1 - share) * (HEIGHT - TOP - BOTTOM);

function band(triage, low, high) {
  return svg("rect", { class: `band ${triage}`, x: LEFT, width: WIDTH - LEFT - RIGHT, y: y(high), height: y(low) - y(high) });
}

function levels(labels) {
  return labels.map((text, index) => [
    svg("line", { class: "level", x1: LEFT, x2: WIDTH - RIGHT, y1: y(index / 2), y2: y(index / 2) }),
    svg("text", { x: LEFT - 10, y: y(index / 2) + 4, class: "end" }, text),
  ]);
}

function figure(title, note, parts) {
  return html("figure", {}, html("h3", {}, title),
    svg("svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": title }, parts),
    html("figcaption", { class: "quiet" }, note));
}
