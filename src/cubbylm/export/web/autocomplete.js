// The drop-in: it gives each <textarea data-cubbylm> the text box, over the model beside this file.
// What is written there is learned, and kept in this browser's localStorage.

import { load } from "./cubbylm.js";
import { attach } from "./textbox.js";

const FIELDS = "textarea[data-cubbylm]";
const KEY = `cubbylm ${new URL(".", import.meta.url).pathname}`;
const LIMITS = { maxSize: 200_000 }; // localStorage holds about 5 MB for the whole site

export const model = await load();
export const profile = model.profile("", LIMITS);
export const session = model.session([], { profile });
/** False once the browser has refused to store the profile, which then lasts for this page only. */
export let isStored = true;

let stored = ""; // the records as the storage last had them
const boxes = new Map();
// For each field, the message being written: its `text` after the last edit, the lines that were
// `given` by the page, and its `record` once it is learned.
const messages = new WeakMap();

/** Changes the profile and stores it: `teach((profile) => profile.block("word"))`. */
export function teach(change) {
  catchUp();
  const result = change(profile);
  isStored = store(profile.records);
  if (!isStored && stored) {
    // What is forgotten must leave even a full storage.
    const kept = model.profile(stored, LIMITS);
    change(kept);
    store(kept.records);
  }
  announce();
  return result;
}

/** Learns a field's text now. Call it before your script sends a message and empties the field. */
export function written(area) {
  const message = messages.get(area);
  if (!message?.isEdited || isPrivate(area)) return;
  const lines = area.value.split("\n").filter((line) => !message.given.has(line));
  message.isEdited = false;
  message.record = teach((profile) => {
    // A new word needs two documents, and a message that is corrected is still one.
    const { records } = profile;
    const at = message.record ? records.lastIndexOf(message.record) : -1;
    if (at >= 0) profile.records = records.slice(0, at) + records.slice(at + message.record.length);
    return profile.learn(lines.join("\n"), { role: area.dataset.role });
  });
}

/** A new message begins when the field is empty, or when the page has set its text. */
function follow(area) {
  const text = area.value;
  if (text && text === messages.get(area)?.text) return;
  messages.set(area, { text, given: new Set(text.split("\n").filter(Boolean)) });
}

function store(records) {
  try {
    if (records) localStorage.setItem(KEY, records);
    else localStorage.removeItem(KEY);
    stored = records;
    return true;
  } catch {
    return false;
  }
}

/** With whatever another tab has stored. */
function catchUp() {
  try {
    const records = localStorage.getItem(KEY) ?? "";
    if (records === stored) return;
    profile.records = stored = records;
    announce();
  } catch {
    isStored = false;
  }
}

function announce() {
  for (const box of boxes.values()) box.refresh();
  dispatchEvent(new Event("cubbylm"));
}

const isMasked = (area) => /disc|circle|square/.test(getComputedStyle(area).webkitTextSecurity);

/** Any `autocomplete` but "on" either forbids remembering, or names a personal detail. */
function isPrivate(area) {
  const hint = area.getAttribute("autocomplete") || area.form?.getAttribute("autocomplete") || "on";
  const isMarked = area.closest('[data-private], [spellcheck="false"]');
  return hint.toLowerCase() !== "on" || isMarked || isMasked(area);
}

function offer(area, before) {
  if (isMasked(area)) return {};
  const { role } = area.dataset;
  const suggestions = session.suggest(before, { role });
  for (const each of suggestions) each.start = [...before.slice(0, each.start)].length;
  return { suggestions, completion: session.complete(before, { role }) };
}

/** Follows the fields that the page has added and removed. */
function attachAll() {
  for (const [area, box] of boxes) if (!area.isConnected && boxes.delete(area)) box.detach();
  for (const area of document.querySelectorAll(FIELDS)) {
    if (boxes.has(area)) continue;
    const source = (before) => offer(area, before);
    boxes.set(area, attach(area, source, { onchange: () => follow(area) }));
  }
}

// Capturing comes before the page's own listeners, which may empty the field.
const on = (type, listener) => addEventListener(type, (it) => listener(it.target, it), true);
const writtenIn = (form) => [...boxes.keys()].filter((area) => area.form === form).forEach(written);

on("beforeinput", (area) => {
  if (!boxes.has(area)) return;
  if (area.selectionEnd - area.selectionStart === area.value.length) messages.delete(area);
  follow(area);
});
on("input", (area, { isTrusted }) => {
  if (!boxes.has(area) || !isTrusted) return;
  Object.assign(messages.get(area), { text: area.value, isEdited: true });
});
on("submit", writtenIn);
on("focusout", (area) => boxes.has(area) && !area.form && written(area));
on("pagehide", () => writtenIn(null));
on("click", (target) => target.closest?.("[data-cubbylm-clear]") && teach((each) => each.clear()));
on("focusin", attachAll);
for (const news of ["storage", "pageshow"]) on(news, catchUp);

catchUp();
attachAll();
