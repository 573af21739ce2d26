// The browser of examples. Text from runs reaches the page only as text nodes, never as markup.
"use strict";

const PAGE_SIZE = 10;
// A list longer than this is of no use to choose from, and slow to build.
const MAX_CHOICES = 300;
const FILTERS = ["run", "task", "outcome", "target", "prediction", "group", "facet"];

const data = JSON.parse(document.getElementById("data").textContent);
const form = document.getElementById("filters");
const replies = data.replies.map(([prompt, run, rollout, reward, ...rest]) => {
  const [task, id, group, facet, outcome, target, prediction] = rest.slice(0, 7).map((index) => data.words[index]);
  const [reasoning, completion, verdict, error] = rest.slice(7);
  return {
    run: data.runs[run].name, hasData: data.runs[run].hasData, parts: data.prompts[prompt],
    task, id, group, facet, outcome, target, prediction: prediction ?? "(none)",
    rollout, reward, reasoning, completion, verdict, error,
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

function mediaElement([, kind, index]) {
  const src = data.media[index];
  return kind === "audio"
    ? element("audio", { src, controls: true, preload: "metadata" })
    : element("img", { src, alt: "The picture that the model was given" });
}

function labelled(caption, value) {
  return element("span", {}, element("span", { className: "quiet" }, `${caption} `), element("b", {}, value));
}

function card(reply) {
  const parts = reply.parts ?? [];
  const media = parts.filter(([, kind]) => kind !== "text").map(mediaElement);
  const words = parts.filter(([, kind]) => kind === "text");
  const prompt = words.flatMap(([role, , index]) => [element("small", {}, role), plain(index)]);
  // Without media the last message is the example itself. The rest is the same for every row.
  const question = !media.length && words.at(-1)?.[0] === "user" && prompt.splice(-2)[1];
  const facts = [
    data.runs.length > 1 && reply.run, !form.elements.task.parentElement.hidden && reply.task, reply.facet,
    reply.group !== reply.id && reply.group, reply.id, hasRollouts && `rollout ${reply.rollout}`,
    reply.reward !== null && `reward ${reply.reward}`,
  ];
  const whyNoPrompt = reply.hasData
    ? "The prompt and its media are left out, to keep this page small."
    : "The dataset was not at hand when this page was made, so the prompt is missing.";
  return element("article", {},
    element("div", { className: "head" },
      element("span", { className: `chip ${reply.outcome}` }, reply.outcome),
      labelled("true", reply.target),
      reply.prediction !== "(none)" && labelled("answer", reply.prediction),
      element("small", {}, facts.filter(Boolean).join(" · "))),
    element("div", { className: "body" },
      media.length && element("div", { className: "media" }, ...media),
      element("div", { className: "texts" },
        !reply.parts && element("small", {}, whyNoPrompt),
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
    reply.parts?.some(([, kind, index]) => kind === "text" && found[index]) ||
    [reply.id, reply.group, reply.target].some((word) => word.toLowerCase().includes(query));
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
showPage(0);
