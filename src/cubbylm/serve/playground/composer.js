// The chat box: the text box over the server's suggestions, and the count of keystrokes saved.

import { lightBoard } from "./board.js";
import { learnSent, say, suggest } from "./conversation.js";
import { byId, element } from "./page.js";
import { drawBlockable } from "./profile.js";
import { attach } from "./textbox.js";
import { drawMessages } from "./transcript.js";

const draft = byId("draft");
const percent = (share) => (share < 0.005 ? "<1%" : `${Math.round(100 * share)}%`);
const sent = { saved: 0, total: 0 };
let box = null;
let explained = null;

export function startComposer() {
  const source = (text) => suggest({ text, role: "user", complete: true, explain: true });
  if (box) box.refresh();
  else box = attach(draft, source, { list: byId("suggestions"), render, onchange });
}

function render({ text, probability, votes }, place) {
  const shares = Object.entries(votes).map(([className, share]) => {
    const part = element("i", { className, title: `${percent(share)} from ${className}` });
    part.style.width = `${100 * share}%`;
    return part;
  });
  const likely = `${percent(probability)} likely`;
  const copied = `, ${percent(1 - votes.contexts)} copied`;
  return [
    element("span", { className: "number" }, place + 1),
    element("b", {}, text),
    element("span", { className: "bar", ariaHidden: true }, ...shares),
    element("small", {}, likely, element("span", { className: "copied" }, copied)),
  ];
}

function onchange({ offer, savings }) {
  const saved = sent.saved + savings.saved;
  const share = percent(saved / (sent.total + savings.total));
  const count = `${saved} keystroke${saved > 1 ? "s" : ""} saved, ${share}`;
  byId("saved").textContent = saved > 0 ? count : "No keystrokes saved yet";
  if (offer === explained) return;
  explained = offer;
  if (offer.cells) lightBoard(offer.cells, offer.suggestions);
  drawMessages(offer.suggestions);
  drawBlockable(offer.suggestions);
}

function setDraft(text) {
  draft.value = text;
  box.refresh();
}

draft.onkeydown = (event) => {
  // Safari ends a composition before the Enter that commits it, and marks that key with 229.
  if (event.key !== "Enter" || event.shiftKey || event.isComposing || event.keyCode === 229) return;
  event.preventDefault();
  byId("composer").requestSubmit();
};

byId("composer").onsubmit = async (event) => {
  event.preventDefault();
  const content = draft.value.trim();
  if (!content || !box) return;
  setDraft(draft.value.trimEnd()); // a space that is not sent saved nothing
  const { saved, total } = box.savings;
  sent.saved += saved;
  sent.total += total;
  setDraft("");
  draft.focus();
  try {
    await say(content);
  } catch (error) {
    setDraft(content + draft.value);
    throw error;
  }
  await learnSent(content);
};

for (const news of ["conversation", "profile"]) addEventListener(news, () => box?.refresh());
