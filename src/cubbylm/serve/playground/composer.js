// The chat box: ghost text, suggestions, and the count of keystrokes saved.

import { lightBoard } from "./board.js";
import { inSession, markSources, say } from "./conversation.js";
import { byId, call, element, slice } from "./page.js";

const draft = byId("draft");
const percent = (share) => (share < 0.005 ? "<1%" : `${Math.round(100 * share)}%`);
let offer = { text: null, suggestions: [], completion: "" };
let latest = Promise.resolve();
let isDismissed = false;
let saved = 0;
let written = 0;

export function refresh() {
  const text = draft.value;
  byId("typed").textContent = text;
  byId("ghost").textContent = "";
  const asked = { text, role: "user", complete: true, explain: true };
  const request = inSession((session) => call("POST", "suggest", { ...asked, session }));
  const shown = request.then((answer) => latest === shown && show({ ...answer, text }));
  return (latest = shown);
}

function show(answer) {
  offer = answer;
  byId("ghost").textContent = isDismissed ? "" : offer.completion;
  byId("suggestions").replaceChildren(...offer.suggestions.map(suggestionButton));
  lightBoard(offer.cells, offer.suggestions);
  markSources(offer.suggestions);
}

function suggestionButton({ text, probability, votes }, place) {
  const shares = Object.entries(votes).map(([className, share]) => {
    const part = element("i", { className, title: `${percent(share)} from ${className}` });
    part.style.width = `${100 * share}%`;
    return part;
  });
  return element(
    "button",
    { className: "suggestion", onclick: () => pick(place) },
    element("span", { className: "number" }, place + 1),
    element("b", {}, text),
    element("span", { className: "bar" }, ...shares),
    element("small", {}, `${percent(probability)} likely, ${percent(1 - votes.contexts)} copied`),
  );
}

function pick(place) {
  const chosen = offer.suggestions[place];
  if (chosen) accept(slice(offer.text, 0, chosen.start) + chosen.text);
}

function accept(text) {
  if (offer.text !== draft.value) return;
  const gained = text.length + 1 - draft.value.length;
  saved += Math.max(gained - 1, 0);
  written += gained;
  draft.value = `${text} `;
  draft.focus();
  showSavings();
  refresh();
}

function showSavings() {
  if (!saved) return;
  const share = percent(Math.min(saved / written, 1));
  byId("saved").textContent = `${saved} keystroke${saved > 1 ? "s" : ""} saved, ${share}`;
}

draft.oninput = ({ data, inputType }) => {
  // An accepted word brings a space, which a mark after it does not want.
  const isSpare = /^[.,!?]$/.test(data) && draft.value.endsWith(` ${data}`);
  if (isSpare && draft.selectionStart === draft.value.length) {
    draft.value = draft.value.slice(0, -2) + data;
  }
  written += inputType === "insertText" ? data.length : 0;
  isDismissed = false;
  showSavings();
  refresh();
};

draft.onkeydown = async (event) => {
  const isAtEnd = draft.selectionStart === draft.value.length;
  if (event.isComposing) return;
  if (event.key === "Escape") {
    isDismissed = true;
    byId("ghost").textContent = "";
  } else if (event.key === "Enter" && !event.shiftKey) {
    event.preventDefault();
    byId("composer").requestSubmit();
  } else if (event.altKey && /^Digit[123]$/.test(event.code)) {
    event.preventDefault();
    pick(event.code.at(-1) - 1);
  } else if (event.key === "Tab" && !event.shiftKey && draft.value && isAtEnd && !isDismissed) {
    event.preventDefault();
    await latest;
    if (offer.completion) accept(offer.text + offer.completion);
    else pick(0);
  }
};

byId("composer").onsubmit = async (event) => {
  event.preventDefault();
  const content = draft.value.trim();
  if (!content) return;
  draft.value = "";
  try {
    await say(content);
  } catch (error) {
    draft.value = content + draft.value;
    throw error;
  }
};

addEventListener("conversation", refresh);
