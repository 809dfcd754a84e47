// The panel of `serve --profile`: what was learned, blocked and approved.

import { byId, call, element, forgetButton } from "./page.js";

const LISTED = 50; // of the newest messages
const SHOWN = 300; // characters of each
const card = byId("profile-card");
let drawings = 0;

export async function startProfile() {
  const { paths } = await (await fetch("openapi.json")).json();
  if (!paths["/v1/profile"]) return;
  await draw();
  show(true);
}

function show(hasProfile) {
  card.hidden = byId("learning").hidden = !hasProfile;
}

export const learn = (text) => card.hidden || change("learn", { text });
export const unlearn = (text) => card.hidden || !text.trim() || change("forget", { text });

export function drawBlockable(suggestions) {
  if (card.hidden) return;
  const buttons = suggestions.map(({ text }) => {
    const button = element("button", { ariaLabel: `Block ${text}` }, text);
    button.onclick = ({ detail }) => {
      if (detail > 1) return; // the second half of a double click, on the word that moved up
      byId("blockable").focus({ preventScroll: true });
      change("block", { phrases: [text] });
    };
    return button;
  });
  byId("blockable").replaceChildren(...buttons);
}

async function change(action, body) {
  byId("outcome").textContent = "";
  const answer = await call("POST", `profile/${action}`, body).catch((error) => {
    if (error.status === 404) show(false); // the server was started again without one
    throw error;
  });
  dispatchEvent(new Event("profile"));
  await draw();
  return answer;
}

async function draw() {
  const drawing = ++drawings;
  const { documents, blocked, approved } = await call("GET", `profile?last=${LISTED}`);
  if (drawing !== drawings) return; // a late answer may hold what has been forgotten since
  const learned = documents.flat().map((each) => each.content ?? each);
  const lists = { learned: learned.slice(-LISTED), blocked, approved };
  for (const [name, texts] of Object.entries(lists)) {
    const list = byId(name);
    const rows = new DocumentFragment();
    for (const text of texts) rows.prepend(row(list, text));
    list.replaceChildren(rows);
  }
}

function row(list, text) {
  const shown = text.length > SHOWN ? `${text.slice(0, SHOWN).toWellFormed()} (and more)` : text;
  const button = forgetButton(shown, list, () => change("forget", { text }));
  return element("li", {}, element("span", { dir: "auto" }, shown), button);
}

byId("phrase-form").onsubmit = async (event) => {
  event.preventDefault();
  const [action, text] = [event.submitter.value, byId("phrase").value];
  if (action === "forget") {
    const { places } = await change(action, { text });
    const found = `Forgotten in ${places} place${places > 1 ? "s" : ""}.`;
    byId("outcome").textContent = places ? found : "The profile does not hold that.";
  } else {
    await change(action, { phrases: [text] });
  }
  if (byId("phrase").value === text) byId("phrase").value = "";
};
