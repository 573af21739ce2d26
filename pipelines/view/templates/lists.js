// The lists of rows, dropped items and pairs. Text reaches the page only as text nodes, never as markup.
"use strict";

// A list longer than this is of no use to choose from, and slow to build.
const MAX_CHOICES = 300;
const PAGE_SIZE = matchMedia("(max-width: 40rem)").matches ? 4 : 12;
const data = JSON.parse(document.getElementById("data").textContent);
const inOrder = new Intl.Collator("en", { numeric: true }).compare;

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter(Boolean));
  return node;
}

function breakable(text) {
  return text.split(/(?<=[_/])/).flatMap((part) => [part, element("wbr")]);
}

function mediaElements({ media, path }) {
  const { image, audio, note } = typeof media === "number" ? data.media[media] : { note: media };
  return [
    image && element("img", { src: image, alt: data.medium === "audio" ? `Spectrogram of ${path}` : path }),
    audio && element("audio", { src: audio, controls: true, preload: "metadata" }),
    note && element("small", { className: "note" }, note),
  ];
}

function factsOf(item) {
  if (!item.split) return [];
  const kinds = ["animal", "group", "site", "fold"].filter((kind) => item[kind] && data.nouns[kind]);
  // A user's group, such as farm=North, already says what it is.
  const named = (kind, [name]) => (kind === "group" && name.includes("=") ? name : `${data.nouns[kind]} ${name}`);
  return [...kinds.map((kind) => named(kind, item[kind])), `in ${item.split.join(" and ")}`];
}

function itemElement(item, isKept) {
  const chip = element("span", { className: item.reason ? "chip dropped" : "chip" },
    item.reason ? `dropped: ${item.reason}` : isKept ? `kept: ${item.side}` : item.side);
  chip.dataset.side = item.side ?? "";
  // A bare score does not say what it is of.
  const named = (label, task) => (/^[-\d.]+$/.test(label) ? `${data.labelColumns[task]} ${label}` : label);
  const labels = (item.exact ?? item.labels ?? []).map(named).filter(Boolean).join(" · ");
  return element("div", { className: "item" },
    ...mediaElements(item),
    (item.reason || item.side) && element("p", {}, chip, " ", element("b", {}, ...breakable(labels))),
    element("code", {}, ...breakable(item.path)),
    item.detail && element("p", {}, item.detail),
    item.split && element("small", {}, [...factsOf(item), ...(item.seconds ? [`${item.seconds}\u00a0s`] : [])].join(" · ")));
}

function valueList(values, isWanted) {
  const lines = data.columns.flatMap((name, index) =>
    values[index] && isWanted(name) ? [element("dt", {}, name), element("dd", {}, values[index])] : []);
  return element("dl", {}, ...lines);
}

function rowCard({ items: [item], values }) {
  return element("article", {}, itemElement(item),
    // A table's row has no media: what a model would be shown stands in its place.
    data.medium === "table" && valueList(values, (name) => data.shown.includes(name)),
    element("details", {}, element("summary", {}, "All columns"), valueList(values, () => true)));
}

function dropCard({ items: [item, kept] }) {
  if (!kept) return element("article", {}, itemElement(item));
  return element("article", { className: "both" }, itemElement(item), itemElement(kept, true));
}

function pairCard({ items, similarity }) {
  return element("article", {},
    element("p", { className: "similarity" }, ...(similarity === null
      ? ["This release does not record the similarity."]
      : ["Similarity ", element("b", {}, similarity.toFixed(2)), data.medium === "audio" && " where they overlap"])),
    element("div", { className: "both" }, ...items.map((item) => itemElement(item))));
}

// The values that an entry has for a filter. A row can be in two splits.
function valuesOf({ items: [item] }, name) {
  return name.startsWith("label") ? [item.labels[name.slice("label".length)]] : [item[name]].flat();
}

function searchText(entry) {
  const shown = (item) => [item.path, item.reason, item.detail, ...factsOf(item), ...(item.labels ?? [])];
  return (entry.text ??= [...entry.items.flatMap(shown), ...(entry.values ?? [])].join("\n"));
}

// Matches from the start of a word. An underscore divides words, as it does in file names.
function wordPattern(word) {
  const start = /^[\p{L}\p{N}]/u.test(word) ? "(?<![\\p{L}\\p{M}\\p{N}])" : "";
  return new RegExp(start + word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "iu");
}

// Fills a section, and returns the function that sets its filters.
function makeList(name, card) {
  const section = document.getElementById(name);
  const form = section?.querySelector("form");
  if (!form) return null;
  const selects = [...form.querySelectorAll("select")];
  const [previous, next] = section.querySelectorAll(".pager button");
  const isCut = section.querySelector(".cut") !== null;
  let matches = data[name];
  let first = 0;

  function showPage(start) {
    first = start;
    const shown = matches.slice(first, first + PAGE_SIZE);
    const [from, to, total] = [first + 1, first + shown.length, matches.length].map((n) => n.toLocaleString("en"));
    section.querySelector(".entries").replaceChildren(...shown.map(card));
    section.querySelector("[role=status]").textContent =
      (shown.length ? `${from} to ${to} of ${total}` : "No match") + (isCut ? " on this page" : "");
    previous.disabled = first === 0;
    next.disabled = first + PAGE_SIZE >= matches.length;
  }

  function applyFilters() {
    const chosen = selects.filter((select) => select.value).map((select) => [select.name, select.value]);
    const words = form.elements.search.value.split(/\s+/).filter(Boolean).map(wordPattern);
    matches = data[name].filter((entry) =>
      chosen.every(([filter, value]) => valuesOf(entry, filter).includes(value)) &&
      words.every((word) => word.test(searchText(entry))));
    showPage(0);
  }

  function choose(filters) {
    form.elements.search.value = "";
    for (const select of selects) {
      const value = filters[select.name] ?? "";
      if (![...select.options].some((option) => option.value === value)) {
        select.add(new Option(value, value));
        select.parentElement.hidden = false;
      }
      select.value = value;
    }
    applyFilters();
  }

  for (const select of selects) {
    const values = [...new Set(data[name].flatMap((entry) => valuesOf(entry, select.name)))].filter(Boolean);
    const choices = values.length > MAX_CHOICES ? [] : values.sort(inOrder);
    select.append(new Option("all", ""), ...choices.map((value) => new Option(value, value)));
    select.parentElement.hidden = choices.length < 2;
  }
  form.addEventListener("input", applyFilters);
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("reset", () => choose({}));
  previous.addEventListener("click", () => showPage(first - PAGE_SIZE));
  next.addEventListener("click", () => showPage(first + PAGE_SIZE));
  form.hidden = form.nextElementSibling.hidden = name !== "rows" && data[name].length < 2;
  showPage(0);
  return choose;
}

data.dropped.sort((one, other) => inOrder(one.items[0].reason, other.items[0].reason));
const choosers = { "#rows": makeList("rows", rowCard), "#dropped": makeList("dropped", dropCard) };
makeList("pairs", pairCard);

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[data-filters]");
  if (link) choosers[link.hash](JSON.parse(link.dataset.filters));
});
// One clip at a time, so that two can be compared.
document.addEventListener("play", (event) => {
  for (const audio of document.querySelectorAll("audio")) if (audio !== event.target) audio.pause();
}, true);
