// The messages and the facts, which the server keeps in a session.

import { byId, call, element, slice } from "./page.js";

let session = null;
let messages = [];

// Runs a request with the session's id. A session that has expired is opened again.
export async function inSession(request, isRetry = false) {
  const used = (session ??= call("POST", "sessions", { messages }));
  try {
    return await request((await used).id);
  } catch (error) {
    const isLost = error.status === 404 || (await used.catch(() => null)) === null;
    if (isLost && session === used) session = null;
    if (error.status !== 404 || isRetry) throw error;
    return inSession(request, true);
  }
}

export async function say(content) {
  await inSession((id) => call("POST", `sessions/${id}/messages`, { content, reply: true }));
  await reload();
  byId("messages").scrollTop = byId("messages").scrollHeight;
}

async function reload() {
  const state = await inSession((id) => call("GET", `sessions/${id}`));
  messages = state.messages;
  byId("invitation")?.remove();
  for (const { role } of messages.slice(byId("messages").children.length)) {
    byId("messages").append(element("p", { className: `message ${role}` }));
  }
  markSources([]);
  byId("facts").replaceChildren(...state.facts.map(factRow));
  dispatchEvent(new Event("conversation"));
}

function factRow({ id: number, slot, value, key }) {
  const name = slot.map((atom) => atom.replace("@user", "you").replace("@", "")).join(" × ");
  const forget = element("button", { ariaLabel: `Forget ${name}` }, "Forget");
  forget.onclick = async () => {
    const { id } = await session;
    // A session opened again numbers its facts anew, so after a 404 the list is only refreshed.
    await call("DELETE", `sessions/${id}/facts/${number}`).finally(reload);
    byId("facts").focus();
  };
  const fact = element("span", {}, `${name} → `, element("b", {}, value));
  return element("li", {}, fact, element("code", { title: key }, `key ${key}`), forget);
}

export function markSources(suggestions) {
  messages.forEach(({ content }, number) => {
    const copied = suggestions.filter(({ source }) => source?.message === number);
    const parts = [];
    let at = 0;
    for (const { source, votes } of copied.sort((a, b) => a.source.start - b.source.start)) {
      if (source.start < at) continue;
      const className = votes.slot > votes.pointer ? "slot" : "pointer";
      const mark = element("mark", { className }, slice(content, source.start, source.end));
      parts.push(slice(content, at, source.start), mark);
      at = source.end;
    }
    const shown = byId("messages").children[number];
    if (parts.length || shown.children.length || shown.textContent !== content) {
      shown.replaceChildren(...parts, slice(content, at));
    }
  });
}

addEventListener("pagehide", async () => {
  if (session) call("DELETE", `sessions/${(await session).id}`);
});
