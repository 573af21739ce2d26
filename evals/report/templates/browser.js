// The browser of examples. Text from runs reaches the page only as text nodes, never as markup.
"use strict";

const PAGE_SIZE = 10;
// A list longer than this is of no use to choose from, and slow to build.
const MAX_CHOICES = 300;
const FILTERS = ["run", "task", "outcome", "status", "target", "prediction", "group", "by", "facet"];
const MEDIA = ["sound", "spectrogram", "picture"];

const data = JSON.parse(document.getElementById("data").textContent);
const form = document.getElementById("filters");
const replies = data.replies.map(([prompt, entry, rollout, reward, ...rest]) => {
  const words = rest.slice(0, -4).map((index) => data.words[index]);
  const [id, group, facet, outcome, status, target, prediction, animal, source, by] = words;
  const [reasoning, completion, verdict, error] = rest.slice(-4);
  const about = data.runs[entry];
  return {
    about, run: about.run, task: about.task, parts: data.prompts[prompt],
    id, group, facet, outcome, status: status.replace("_", " "), target, prediction: prediction ?? "(none)",
    animal, source, by, rollout, reward, reasoning, completion, verdict, error,
  };
});
const hasRollouts = replies.some((reply) => reply.rollout > 0);
let matches = replies;
let first = 0;
let lowerCaseTexts;

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter(Boolean));
  return node;
}

function plain(index) {
  return element("pre", {}, data.texts[index]);
}

function textBlock(title, open, ...blocks) {
  return element("details", { open, className: title.toLowerCase() }, element("summary", {}, title), ...blocks);
}

function mediaElement([kind, index]) {
  const src = data.media[index];
  return kind === "sound"
    ? element("audio", { src, controls: true, preload: "metadata" })
    : element("img", { src, alt: `The ${kind} of this row` });
}

function labelled(caption, value) {
  return element("span", {}, element("span", { className: "quiet" }, `${caption} `), element("b", {}, value));
}

function card(reply) {
  const partsOf = (...kinds) => (reply.parts ?? []).filter(([kind]) => kinds.includes(kind));
  const media = partsOf(...MEDIA).map(mediaElement);
  const words = partsOf("prompt");
  const prompt = words.flatMap(([, index, role]) => [element("small", {}, role), plain(index)]);
  // Without media the last message is the example itself. The rest is the same for every row.
  const question = !media.length && words.at(-1)?.[2] === "user" && prompt.splice(-2)[1];
  const { about } = reply;
  const facts = [
    reply.animal && labelled(about.animalUnit ?? "animal", reply.animal),
    ![reply.id, reply.animal].includes(reply.group) && labelled(about.groupUnit, reply.group),
    reply.source && labelled("source", reply.source),
  ];
  const isChosenFrom = (name) => !form.elements[name].parentElement.hidden;
  const smallPrint = [
    isChosenFrom("run") && reply.run, isChosenFrom("task") && reply.task, reply.facet, reply.id,
    hasRollouts && `rollout ${reply.rollout}`, about.isChat && reply.reward !== null && `reward ${reply.reward}`,
  ];
  const whyNoRow = about.hasData
    ? "The dataset does not hold this row."
    : "The dataset was not at hand when this page was made, so the row itself is missing.";
  const notes = reply.parts ? partsOf("note").map(([, index]) => data.texts[index]) : [whyNoRow];
  return element("article", {},
    element("div", { className: "head" },
      element("span", { className: `chip ${reply.outcome}` }, reply.outcome),
      reply.status !== "ok" && element("span", { className: "chip status" }, reply.status),
      labelled("true", reply.target),
      reply.prediction !== "(none)" && labelled("answer", reply.prediction),
      element("small", {}, smallPrint.filter(Boolean).join(" · "))),
    element("div", { className: "body" },
      media.length && element("div", { className: "media" }, ...media),
      element("div", { className: "texts" },
        element("p", { className: "row" }, ...facts),
        element("p", { className: "given" }, notes.join(" ")),
        ...partsOf("input").map(([, index, role]) => textBlock(role, true, plain(index))),
        prompt.length && textBlock(question ? "Instructions" : "Prompt", false, ...prompt),
        question && textBlock("Prompt", true, question),
        reply.reasoning !== null && textBlock("Reasoning", false, plain(reply.reasoning)),
        reply.completion !== null && textBlock("Reply", true, plain(reply.completion)),
        reply.verdict !== null && textBlock("Judge", true, plain(reply.verdict)),
        reply.error !== null && textBlock("Error", true, plain(reply.error)))));
}

function showPage(start) {
  first = start;
  const shown = matches.slice(first, first + PAGE_SIZE);
  const [from, to, total] = [first + 1, first + shown.length, matches.length].map((n) => n.toLocaleString("en"));
  document.getElementById("replies").replaceChildren(...shown.map(card));
  document.getElementById("count").textContent = shown.length ? `${from} to ${to} of ${total}` : "No reply matches.";
  document.getElementById("previous").disabled = first === 0;
  document.getElementById("next").disabled = first + PAGE_SIZE >= matches.length;
}

function searchFor(query) {
  if (!query) return () => true;
  lowerCaseTexts ??= data.texts.map((text) => text.toLowerCase());
  const found = lowerCaseTexts.map((text) => text.includes(query));
  return (reply) =>
    found[reply.reasoning] || found[reply.completion] || found[reply.verdict] || found[reply.error] ||
    reply.parts?.some(([kind, index]) => ["prompt", "input"].includes(kind) && found[index]) ||
    [reply.id, reply.group, reply.target, reply.animal, reply.source].some((word) => word?.toLowerCase().includes(query));
}

function applyFilters() {
  const chosen = FILTERS.map((name) => [name, form.elements[name].value]).filter(([, value]) => value);
  const isFound = searchFor(form.elements.search.value.trim().toLowerCase());
  matches = replies.filter((reply) => chosen.every(([name, value]) => reply[name] === value) && isFound(reply));
  showPage(0);
}

function choose(filters) {
  form.elements.search.value = "";
  for (const name of FILTERS) {
    const select = form.elements[name];
    const value = filters[name] ?? "";
    if (![...select.options].some((option) => option.value === value)) {
      select.add(new Option(value, value));
      select.parentElement.hidden = false;
    }
    select.value = value;
  }
  applyFilters();
}

for (const name of FILTERS) {
  const values = [...new Set(replies.map((reply) => reply[name]))].filter(Boolean);
  const choices = values.length > MAX_CHOICES ? [] : values.sort(new Intl.Collator("en", { numeric: true }).compare);
  form.elements[name].append(new Option("all", ""), ...choices.map((value) => new Option(value, value)));
  form.elements[name].parentElement.hidden = choices.length < 2;
}
form.addEventListener("input", applyFilters);
form.addEventListener("submit", (event) => event.preventDefault());
form.addEventListener("reset", () => choose({}));
document.getElementById("previous").addEventListener("click", () => showPage(first - PAGE_SIZE));
document.getElementById("next").addEventListener("click", () => showPage(first + PAGE_SIZE));
document.addEventListener("click", (event) => {
  const link = event.target.closest("[data-filter]");
  if (link) choose(JSON.parse(link.dataset.filter));
});
// After Back, the browser puts the filters back as they were, but tells no listener of theirs.
addEventListener("pageshow", (event) => event.persisted || setTimeout(applyFilters));
showPage(0);
