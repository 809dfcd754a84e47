// Draws the conversation: its messages and its facts.

import { clear, conversation, forget } from "./conversation.js";
import { byId, element, forgetButton, slice } from "./page.js";

const log = byId("messages");
const drawn = new WeakMap(); // redrawing a message would have a screen reader say it again
const copier = ({ slot, pointer }) => (slot > pointer ? "slot" : "pointer");

export function drawMessages(suggestions = []) {
  const { messages } = conversation();
  const hasGrown = messages.length > log.children.length;
  while (log.children.length > messages.length) log.lastChild.remove();
  messages.forEach(({ role, content, gaps }, number) => {
    const bubble =
      log.children[number] ?? log.appendChild(element("p", { className: `message ${role}` }));
    const copied = suggestions
      .filter(({ source }) => source?.message === number)
      .map(({ source, votes }) => ({ ...source, by: copier(votes) }));
    const spans = [...gaps, ...copied].sort((a, b) => a.start - b.start);
    const look = JSON.stringify([content, spans]);
    if (drawn.get(bubble) !== look) bubble.replaceChildren(...marked(content, spans));
    drawn.set(bubble, look);
  });
  if (hasGrown) log.scrollTop = log.scrollHeight;
}

function* marked(content, spans) {
  let at = 0;
  for (const { start, end, by } of spans) {
    if (start < at) continue;
    yield slice(content, at, start);
    if (by) {
      yield element("mark", { className: by }, slice(content, start, end));
    } else {
      if (start) yield " ";
      yield element("span", { className: "forgotten" }, "forgotten");
      if (/[\p{L}\p{N}]/u.test(slice(content, end, end + 1))) yield " ";
    }
    at = end;
  }
  yield slice(content, at);
}

function factRow(fact) {
  const { name, value, key } = fact;
  const button = forgetButton(name, byId("facts"), () => forget(fact));
  const stated = element("span", {}, `${name} → `, element("b", {}, value));
  return element("li", {}, stated, element("code", { title: key }, `key ${key}`), button);
}

addEventListener("conversation", () => {
  drawMessages();
  const { facts } = conversation();
  byId("facts").replaceChildren(...facts.map(factRow));
});

byId("clear").onclick = () => clear().then(() => byId("draft").focus());
drawMessages();
