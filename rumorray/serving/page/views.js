// How a verdict is shown: as a line of the queue, and in full with its evidence.

import { charts } from "./charts.js";
import { count, html, percent } from "./dom.js";

const REVIEWS = { confirm: "Confirmed", dismiss: "Dismissed", unsure: "Unsure" };
const EVIDENCE = {
  text: "Its wording", likeness: "Likeness to known posts", author: "Its author", encoder: "Its meaning",
  crowd: "What reposts say", reposters: "Who reposts", spread: "How it spreads",
};

export function queueItem(cascade) {
  return html("a", { href: `#cascade=${encodeURIComponent(cascade.id)}` },
    html("span", { class: "facts" }, badge(cascade),
      cascade.spot_check && tag("spot check", "Not flagged. It was drawn at random, to show what the model misses."),
      cascade.matched_claim?.verdict === "false" && tag("known claim"),
      cascade.review && tag(REVIEWS[cascade.review.verdict]),
      html("span", { class: "quiet" }, `${count(cascade.reposts_seen, "repost")}, ${Math.round(cascade.growth)} an hour`)),
    html("bdi", { class: "excerpt" }, cascade.text?.slice(0, 300) || "(no text)"));
}

export function verdict(cascade) {
  const { author, decision, review } = cascade;
  const about = [
    author?.name ?? author?.id, author?.followers != null && count(author.followers, "follower"),
    author?.verified && "verified", cascade.time?.slice(0, 16).replace("T", " "),
    cascade.topic, cascade.trace && count(cascade.reposts_seen, "repost"), cascade.trace && `id ${cascade.id}`,
  ];
  return [
    html("p", { class: "facts" }, badge(cascade),
      html("span", {}, decision
        ? `Decided ${decision.label} ${decision.after_reposts ? `after ${count(decision.after_reposts, "repost")}` : "from the post alone"}.`
        : "Not yet decided."),
      review && tag(REVIEWS[review.verdict])),
    html("blockquote", { dir: "auto" }, cascade.text || "(no text)"),
    html("p", { class: "quiet" }, about.filter(Boolean).map((fact) => html("bdi", { class: "fact" }, fact))),
    claim(cascade.matched_claim, "It repeats a claim"),
    claim(cascade.denied_claim, "It denies a claim"),
  ];
}

export function evidence(cascade, model) {
  const { words = [], repost_words = [], reposts = [], similar = [], evidence: kinds = {} } = cascade.explanation ?? {};
  const weighed = Object.entries(kinds).filter(([, { share }]) => share >= 0.005);
  // Attention has no direction. Other weights are for or against a rumor.
  const signed = weighed.length > 0 || words.some(({ weight }) => weight < 0);
  return [
    cascade.trace?.length > 1 && charts(cascade, model),
    html("div", { class: "pair" },
      section("What weighed", weighed, () => bars(weighed.map(([kind, { weight }]) => [EVIDENCE[kind] ?? kind, weight]), (value) => value.toFixed(1))),
      section("Steps from the source", cascade.depths ?? [], (depths) =>
        bars(depths.map((reposts, at) => [at < 7 ? String(at + 1) : "8 or more", reposts]), (value) => value.toLocaleString("en"), "plain")),
      section("Weightiest words of the post", words, () => chips(words, signed)),
      section("Weightiest words of the reposts", repost_words, () => chips(repost_words, true))),
    section("Weightiest reposts", reposts, () => quotes(reposts.map((one) => [one.text, `No. ${one.position}`, leaning(one.weight)]))),
    section("Like these posts from training", similar, () =>
      quotes(similar.slice(0, 3).map((one) => [one.text, `${one.label}, ${percent(one.similarity)} alike`, leaning(one.label === model.classes[0] ? -1 : 1)]))),
    signed && html("p", { class: "quiet" }, html("span", { class: "chip for" }, "Orange"), " speaks for a rumor, and ",
      html("span", { class: "chip against" }, "blue"), " against."),
  ];
}

const leaning = (weight) => (weight > 0 ? "for" : "against");
const tag = (text, title = "") => html("span", { class: "tag", title }, text);
const badge = ({ triage, probability }) => html("b", { class: `badge ${triage}` }, `${triage} ${percent(probability)}`);

function section(title, items, content) {
  return items.length > 0 && html("section", {}, html("h3", {}, title), content(items));
}

function claim(known, title) {
  if (!known) return null;
  const linked = /^https?:\/\//i.test(known.url ?? "");
  return html("aside", {}, html("h3", {}, `${title} that ${known.verdict === "undecided" ? "is undecided" : `was found ${known.verdict}`}`),
    html("p", { dir: "auto" }, known.text), known.denial && html("p", { dir: "auto", class: "denial" }, known.denial),
    linked ? html("a", { href: known.url, target: "_blank", rel: "noreferrer" }, known.url) : known.url);
}

function bars(rows, written, kind) {
  const longest = Math.max(...rows.map(([, value]) => Math.abs(value)));
  return html("div", { class: "bars" }, rows.map(([name, value]) => [
    html("span", {}, name),
    html("span", {}, html("i", { class: kind ?? leaning(value), style: `width: ${(75 * Math.abs(value)) / longest}%` }), written(value)),
  ]));
}

function chips(words, signed) {
  const distinct = [...new Map(words.map((one) => [one.word, one])).values()];
  const heaviest = distinct.sort((one, other) => Math.abs(other.weight) - Math.abs(one.weight)).slice(0, 10);
  return html("p", { class: "facts" }, heaviest.map(({ word, weight }) =>
    html("bdi", { class: `chip ${signed ? leaning(weight) : ""}`, title: weight.toFixed(2) }, word)));
}

function quotes(rows) {
  return html("ul", { class: "quotes" }, rows.map(([text, note, kind]) =>
    html("li", { class: kind }, html("bdi", {}, (text ?? "").slice(0, 400)), " ", html("small", { class: "quiet" }, note))));
}
