"use strict";

const element = (id) => document.getElementById(id);
const data = JSON.parse(element("data").textContent);
const total = data.images.length;
const reading = document.body.classList.contains("reading");
const choices = [...element("choices").children];
const search = element("search");
const CANNOT_TELL = -1;

// What the browser keeps. An answer is [value, step], under its image's number. The value is a
// class's number or a rating. `at` is the image on show, or `total` after the last one.

const storageKey = `natadv-review-1-${data.page}`;
let state = newer(stored(), history.state?.[storageKey]) ?? newState();
let unsaved = false;

function newState() {
  const bytes = crypto.getRandomValues(new Uint8Array(6));
  const hex = [...bytes].map((byte) => byte.toString(16).padStart(2, "0")).join("");
  return { reviewer: `r-${hex}`, at: 0, step: 0, answers: {} };
}

function newer(first, second) {
  return !first || second?.time > first.time ? second : first;
}

function stored() {
  try {
    return JSON.parse(localStorage.getItem(storageKey));
  } catch {
    return null; // storage is switched off; `store` says so
  }
}

function store() {
  state.time = Date.now();
  try {
    localStorage.setItem(storageKey, JSON.stringify(state));
    element("unstored").hidden = true;
  } catch {
    element("unstored").hidden = false;
  }
  // On some reloads of a file, Chromium shows it an empty storage. The tab's history stays.
  try {
    history.replaceState({ [storageKey]: state }, "");
  } catch {
    // Safari refuses many changes in quick succession.
  }
}

// Moving and answering

const answered = () => Object.keys(state.answers).length;

function goTo(number) {
  state.at = number;
  store();
  show();
}

function back() {
  if (state.at > 0) goTo(state.at - 1);
}

// No image can be skipped: a reviewer would skip the hard ones, and those are the ones that matter.
function forward() {
  if (state.at in state.answers) goTo(state.at + 1);
}

function answer(value) {
  if (state.at === total) return;
  state.answers[state.at] = [value, ++state.step];
  unsaved = true;
  forward();
}

function wording(value) {
  if (value === CANNOT_TELL) return "I cannot tell";
  const { textContent } = choices.find((choice) => Number(choice.value) === value).lastElementChild;
  return reading ? textContent : `${value}, ${textContent.toLowerCase()}`;
}

function show() {
  const done = state.at === total;
  const [given] = state.answers[state.at] ?? [];
  const [previous] = state.answers[state.at - 1] ?? [];
  element("question").hidden = done;
  element("done").hidden = !done;
  element("progress").value = answered();
  element("count").textContent = `${answered()} of ${total} answered`;
  element("save").disabled = answered() === 0;
  if (done) return element("finish").focus();
  element("sign").src = data.images[state.at];
  element("place").textContent = `Image ${state.at + 1}`;
  element("back").disabled = state.at === 0;
  element("next").disabled = given === undefined;
  element("last").textContent =
    given !== undefined ? `Your answer: ${wording(given)}`
    : previous !== undefined ? `Your answer to the one before: ${wording(previous)}`
    : "";
  for (const choice of choices) choice.classList.toggle("given", Number(choice.value) === given);
  if (!reading) return document.activeElement.blur();
  element("unsure").classList.toggle("given", given === CANNOT_TELL);
  clearSearch();
  if (matchMedia("(pointer: coarse)").matches) search.blur(); // or a keyboard would hide the list
  else search.focus();
}

// Searching the classes

const wordsOf = (text) =>
  text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase().match(/\p{N}+|\p{L}+|\S/gu) ?? [];
const choiceWords = new Map(choices.map((choice) => [choice, wordsOf(choice.textContent)]));
let matches = choices;
let active = -1;

// Lower is better: "20" finds 20 before 200, and that before 120. Of equals, the shorter name wins.
function misfit(typed, words) {
  const cost = (part) =>
    words.includes(part) ? 0
    : words.some((word) => word.startsWith(part)) ? 1
    : words.join("").includes(part) ? 2
    : Infinity;
  return typed.reduce((sum, part) => sum + cost(part), words.length / 1000);
}

function filter() {
  const typed = wordsOf(search.value);
  const costs = new Map(choices.map((c) => [c, typed.length && misfit(typed, choiceWords.get(c))]));
  matches = choices.filter((c) => costs.get(c) < Infinity).sort((a, b) => costs.get(a) - costs.get(b));
  element("choices").replaceChildren(...matches);
  element("choices").scrollTop = 0;
  element("nothing").hidden = matches.length > 0;
  activate(typed.length ? 0 : -1); // so that Enter alone answers nothing
}

function clearSearch() {
  search.value = "";
  filter();
}

function activate(place) {
  active = Math.max(-1, Math.min(place, matches.length - 1));
  for (const choice of choices) choice.setAttribute("aria-selected", choice === matches[active]);
  search.setAttribute("aria-activedescendant", matches[active]?.id ?? "");
  if (active > 0) matches[active].scrollIntoView({ block: "nearest" });
}

// Saving. The key's text is already safe for a spreadsheet.

function table() {
  const key = JSON.parse(atob(data.key));
  const asked = reading ? ["readable"] : ["naturalness"];
  const named = reading ? ["label", "answer"] : [];
  const columns = ["format", "reviewer", "step", "fingerprint", "sign", ...asked, "kind", ...named, "id"];
  const rows = Object.entries(state.answers).map(([number, [value, step]]) => {
    const image = key.images[number];
    const row = {
      ...image,
      format: key.format,
      reviewer: state.reviewer,
      step,
      naturalness: value,
      readable: value === image.truth ? "yes" : "no",
      label: key.names[image.truth],
      answer: key.names[value] ?? "",
    };
    return columns.map((column) => String(row[column]));
  });
  const quoted = (cell) => (/[",;]/.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell);
  return [columns, ...rows].map((cells) => cells.map(quoted).join(",") + "\r\n").join("");
}

function save() {
  const link = document.createElement("a");
  // Without the byte order mark, Excel would not take it for UTF-8.
  link.href = URL.createObjectURL(new Blob(["\ufeff", table()], { type: "text/csv" }));
  link.download = "answers.csv";
  link.click();
  unsaved = false;
  show();
}

function restart() {
  if (answered() && !confirm("This removes the answers from the page. Have you saved them?")) return;
  state = newState();
  unsaved = false;
  goTo(0);
}

// Keys and clicks

function actionFor(event) {
  const typing = reading && search.value !== "";
  if (event.key === "ArrowLeft" && !typing) return back;
  if (event.key === "ArrowRight" && !typing) return forward;
  if (state.at === total) return null;
  if (!reading) {
    const digit = /^[1-5]$/.exec(event.key) ?? /(?<=^Digit)[1-5]$/.exec(event.code); // as on AZERTY
    return digit && (() => answer(Number(digit[0])));
  }
  if (event.key === "?") return () => answer(CANNOT_TELL);
  if (event.key === "Escape") return clearSearch;
  if (event.key === "ArrowDown") return () => activate(active + 1);
  if (event.key === "ArrowUp") return () => activate(Math.max(active - 1, 0));
  if (event.key === "Enter" && active >= 0 && !event.target.matches("button")) {
    return () => answer(Number(matches[active].value));
  }
  if (/^\S$/u.test(event.key)) search.focus();
  return null;
}

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  const action = actionFor(event);
  // A key that is held down must not answer images that nobody has seen, nor save again and again.
  const held = event.repeat && !event.key.startsWith("Arrow");
  if (action || (held && event.key === "Enter")) event.preventDefault();
  if (action && !held) action();
});

// The second click of a double click would answer the next image.
const onAnswer = (button, value) =>
  button.addEventListener("click", (event) => event.detail === 2 || answer(value));
for (const choice of choices) onAnswer(choice, Number(choice.value));
if (reading) {
  onAnswer(element("unsure"), CANNOT_TELL);
  search.addEventListener("input", filter);
}
const buttons = { back, return: back, next: forward, save, finish: save, restart };
for (const [id, action] of Object.entries(buttons)) element(id).addEventListener("click", action);

// The same page in another tab would else write its older answers over these.
addEventListener("storage", (event) => {
  if (event.key !== storageKey || event.newValue === null) return;
  state = stored();
  show();
});
addEventListener("beforeunload", (event) => {
  if (unsaved && !element("unstored").hidden) event.preventDefault();
});

goTo(state.at);
