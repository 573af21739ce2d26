// The browser of examples. Text from runs reaches the page only as text nodes, never as markup.
"use strict";

const PAGE_SIZE = 10;
// A list longer than this is of no use to choose from, and slow to build.
const MAX_CHOICES = 300;
const MEDIA = ["sound", "spectrogram", "picture"];

const data = JSON.parse(document.getElementById("data").textContent);
const form = document.getElementById("filters");
const FILTERS = [...form.querySelectorAll("select")].map((select) => select.name);
const replies = data.replies.map(([prompt, entry, rollout, reward, ...rest]) => {
  const words = rest.slice(0, -4).map((index) => data.words[index]);
  const [id, group, facet, outcome, status, target, prediction, site, animal, source, ...by] = words;
  const [reasoning, completion, verdict, error] = rest.slice(-4);
  const about = data.runs[entry];
  return {
    about, run: about.run, task: about.task, parts: data.prompts[prompt],
    id, group, facet, outcome, status: status.replace("_", " "), target, prediction: prediction ?? "(none)",
    site, animal, source, rollout, reward, reasoning, completion, verdict, error,
    scored: outcome === "not scored" ? "no" : "yes",
    ...Object.fromEntries(by.map((value, position) => [`by${position}`, value])),
  };
});
const isEachAnimalAGroup = replies.every((reply) => reply.animal === reply.group);
const hasRollouts = replies.some((reply) => reply.rollout > 0);
let matches = replies;
let first = 0;
const namesOf = (reply) => [reply.animal, reply.group, reply.site, reply.target].map((name) => name?.toLowerCase());
const names = new Set(replies.flatMap(namesOf));
const captions = [...new Set(data.runs.flatMap((run) => [run.animal, run.group, run.site, "source"]))]
  .map((caption) => caption.toLowerCase()).sort((one, other) => other.length - one.length);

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
    reply.animal && labelled(about.animal, reply.animal),
    ![reply.id, reply.animal].includes(reply.group) && labelled(about.group, reply.group),
    reply.site && labelled(about.site, reply.site),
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
  for (const button of document.querySelectorAll(".previous")) button.disabled = first === 0;
  for (const button of document.querySelectorAll(".next")) button.disabled = first + PAGE_SIZE >= matches.length;
  // The state outlives a reload and Back.
  history.replaceState({ filters: Object.fromEntries(new FormData(form)), first }, "");
}

function searchFor(text) {
  const query = text.trim().toLowerCase().replace(/\s+/g, " ");
  if (!query) return () => true;
  // A card prints "cat CAN01", so such a caption may stand before a name.
  const words = names.has(query)
    ? query
    : captions.reduce((rest, caption) => rest.replace(` ${caption} `, " "), ` ${query}`).trim();
  const tests = (names.has(words) ? [words] : words.split(" ")).map(searchForWord);
  return (reply) => tests.every((test) => test(reply));
}

// The whole name of an animal, group, site or label finds just those rows, and not the files that happen to hold it.
function searchForWord(word) {
  if (names.has(word)) return (reply) => namesOf(reply).includes(word);
  const pattern = new RegExp(`(?<![\\p{L}\\p{N}])${word.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&")}`, "iu");
  const found = data.texts.map((text) => pattern.test(text));
  return (reply) =>
    found[reply.reasoning] || found[reply.completion] || found[reply.verdict] || found[reply.error] ||
    reply.parts?.some(([kind, index]) => ["prompt", "input"].includes(kind) && found[index]) ||
    [reply.id, reply.source, ...namesOf(reply)].some((text) => text && pattern.test(text));
}

function applyFilters(start = 0) {
  const chosen = FILTERS.map((name) => [name, form.elements[name].value]).filter(([, value]) => value);
  const isFound = searchFor(form.elements.search.value);
  matches = replies.filter((reply) => chosen.every(([name, value]) => reply[name] === value) && isFound(reply));
  const withMedia = matches.filter((reply) => reply.parts?.some(([kind]) => MEDIA.includes(kind))).length;
  document.getElementById("with-media").textContent = data.media.length && withMedia < matches.length
    ? `· To keep the page small, only ${withMedia.toLocaleString("en")} of these have their sound or picture. They come first.`
    : "";
  showPage(start < matches.length ? start : 0);
}

function choose(filters, start = 0) {
  form.elements.search.value = filters.search ?? "";
  for (const name of FILTERS) {
    const select = form.elements[name];
    const value = filters[name] ?? "";
    if (![...select.options].some((option) => option.value === value)) {
      select.add(new Option(value, value));
      select.parentElement.hidden = false;
    }
    select.value = value;
  }
  applyFilters(start);
}

for (const name of FILTERS) {
  const values = [...new Set(replies.map((reply) => reply[name]))].filter(Boolean);
  const choices = values.length > MAX_CHOICES ? [] : values.sort(new Intl.Collator("en", { numeric: true }).compare);
  form.elements[name].append(new Option("all", ""), ...choices.map((value) => new Option(value, value)));
  form.elements[name].parentElement.hidden = choices.length < 2 || (name === "animal" && isEachAnimalAGroup);
}
form.addEventListener("input", () => applyFilters());
form.addEventListener("submit", (event) => event.preventDefault());
form.addEventListener("reset", () => choose({}));
document.addEventListener("click", (event) => {
  const link = event.target.closest("[data-filter]");
  if (link) choose(JSON.parse(link.dataset.filter));
  const button = event.target.closest(".pager button");
  if (button) showPage(first + (button.matches(".next") ? PAGE_SIZE : -PAGE_SIZE));
  if (button?.closest(".below")) form.scrollIntoView();
});
// Following a link within the page starts a new entry in the history, which has no state yet.
addEventListener("hashchange", () => showPage(first));
// One clip plays at a time.
document.addEventListener("play", (event) => {
  for (const audio of document.querySelectorAll("audio")) if (audio !== event.target) audio.pause();
}, true);
choose(history.state?.filters ?? {}, history.state?.first);
