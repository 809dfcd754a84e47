// The conversation. The tab keeps its messages; the server's session is a copy that can be lost.

import { byId, call } from "./page.js";
import { learn, unlearn } from "./profile.js";

const STORED = `cubbylm ${location.pathname}`;

// `unwanted` holds the facts to forget until their text is gone from `messages`, so that a
// reload or a restart half way through cannot bring one back.
let { messages, unwanted } = load() ?? { messages: [], unwanted: [] };
let facts = [];
let session = null;
let isInStep = false;
let queue = Promise.resolve();

export const conversation = () => ({ messages, facts });

export const suggest = (asked) =>
  inSession(() => call("POST", "suggest", { ...asked, session }), { needsOne: false });

export const say = (content) =>
  inSession(async () => {
    isInStep = false;
    await call("POST", `sessions/${session}/messages`, { content, reply: true });
    await catchUp();
  });

// In turn, so that forgetting a fact cannot overtake the learning of its message.
export const learnSent = (content) => inTurn(() => learn(content));

export function forget(fact) {
  const twins = facts.filter((other) => isTwin(fact, other));
  unwanted.push({ fact, place: twins.indexOf(fact), twins: twins.length });
  store();
  return inSession(() => {}); // entering the session does the forgetting
}

export const clear = () =>
  inTurn(() => {
    close();
    unwanted = [];
    update({ messages: [], facts: [] });
  });

async function inTurn(work) {
  const done = queue.then(work);
  queue = done.catch(() => {});
  return await done; // in a promise of its own, whose failure is not marked as handled
}

// A session that expired, or was lost in a restart, is opened again.
function inSession(work, { needsOne = true } = {}) {
  async function attempt() {
    if (!session && (needsOne || messages.length)) {
      const said = messages.map(({ role, content }) => ({ role, content }));
      session = (await call("POST", "sessions", { messages: said })).id;
      isInStep = false;
    }
    if (session && (!isInStep || unwanted.length)) await catchUp();
    return work();
  }
  return inTurn(() =>
    attempt().catch((error) => {
      if (error.status !== 404) throw error;
      session = null;
      return attempt();
    }),
  );
}

async function catchUp() {
  const read = () => call("GET", `sessions/${session}`);
  let state = await read();
  async function remove(fact) {
    if (!state.facts.some(({ id }) => id === fact?.id)) return;
    await call("DELETE", `sessions/${session}/facts/${fact.id}`);
    state = await read();
  }
  const handled = [...unwanted];
  for (const wish of handled) await remove(findAgain(wish, state.facts));
  for (const [number, { role, content }] of messages.entries()) {
    const hasLostText = handled.length && content !== state.messages[number].content;
    if (role === "user" && hasLostText) await unlearn(content);
  }
  unwanted = unwanted.filter((wish) => !handled.includes(wish));
  isInStep = true;
  update(state);
}

// A session opened again takes the model's replies for facts too.
const isStated = ({ speaker }) => speaker === "user";

// A session opened again numbers its facts anew, and may name one anew if its neighbour was
// forgotten. What lasts is the value and where it stands in its message.
const isTwin = (a, b) => a.speaker === b.speaker && a.value === b.value && a.span[0] === b.span[0];

function findAgain({ fact, place, twins }, among) {
  const found = among.filter((other) => isTwin(fact, other));
  if (found.length === twins) return found[place];
  return found.find(({ slot }) => `${slot}` === `${fact.slot}`);
}

function update(state) {
  messages = state.messages.map((now, number) => ({ ...now, gaps: gaps(messages[number], now) }));
  facts = state.facts.filter(isStated);
  store();
  dispatchEvent(new Event("conversation"));
}

// The server blanks forgotten text. Unlike typed spaces, those runs once held something else.
function gaps(earlier, { content }) {
  if (!earlier || earlier.content === content) return earlier?.gaps ?? [];
  const was = [...earlier.content];
  const blanks = [...content].map((letter) => (letter === " " ? " " : "x")).join("");
  return [...blanks.matchAll(/ +/g)]
    .map(({ 0: run, index }) => ({ start: index, end: index + run.length }))
    .filter(
      ({ start, end }) =>
        was.slice(start, end).some((letter) => letter !== " ") ||
        earlier.gaps.some((gap) => gap.start === start),
    );
}

function load() {
  return withStorage((storage) => JSON.parse(storage.getItem(STORED)));
}

function store() {
  withStorage((storage) => {
    storage.removeItem(STORED); // if the new text does not fit, the old must not stay
    if (messages.length) storage.setItem(STORED, JSON.stringify({ messages, unwanted }));
  });
}

function withStorage(use) {
  try {
    byId("kept").textContent = "Kept in this tab";
    return use(sessionStorage);
  } catch {
    byId("kept").textContent = "A reload will lose it: this browser's storage is off or full";
  }
}

function close() {
  if (session) call("DELETE", `sessions/${session}`).catch(() => {}); // it expires in any case
  session = null;
}

addEventListener("pagehide", close);
// A page that Back revives still holds what a later visit may have forgotten.
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
