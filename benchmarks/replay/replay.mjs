// Make the calls that parity.py lists, in Node or a browser, from inside an exported folder.
import { load } from "./cubbylm.js";

const ROLES = ["user", "assistant", "system", "tool"];
const [CERTAIN, END_OF_MESSAGE] = [2 ** 32, 0x110000];
const [encoder, decoder] = [new TextEncoder(), new TextDecoder("utf-8", { ignoreBOM: true })];

const hex = (text) =>
  Array.from(encoder.encode(text), (byte) => byte.toString(16).padStart(2, 0)).join("");
const unhex = (word) =>
  decoder.decode(Uint8Array.from(word.slice(1).match(/../g) ?? [], (pair) => parseInt(pair, 16)));

function offer(draft, { text, start = draft.length, probability }) {
  const kept = encoder.encode(draft.slice(0, start)).length;
  return text && ` x${hex(text)} ${kept} ${probability * CERTAIN}`;
}

function digest(numbers) {
  const add = (sum, number, at) =>
    (sum + Math.imul(number, 4 * at + 1) + Math.imul(number / CERTAIN, 4 * at + 3)) >>> 0;
  return ` ${numbers.length} ${numbers.reduce(add, 0)}`;
}

export async function replay(script) {
  const model = await load();
  let [stored, profile, session] = [""];

  function keep(teach) {
    teach();
    const record = profile.records.slice(stored.length);
    stored = profile.records;
    return ` x${hex(record)}`;
  }

  function make(call, number, messages) {
    const { role, content: text } = messages[0] ?? {};
    return {
      detach: () => void (profile = undefined),
      load: () => void (profile = model.profile(stored)),
      reset: () => void (session = model.session([], { profile })),
      add: () => session.add(role, text),
      learn: () => keep(() => profile.learn(text, { role })),
      chat: () => keep(() => profile.learn(messages, { conversation: number })),
      block: () => keep(() => profile.block(text)),
      approve: () => keep(() => profile.approve(text)),
      suggest: () =>
        session.suggest(text, { role, k: number }).map((each) => offer(text, each)).join(""),
      complete: () => offer(text, session.ghost(text, { role, confidence: number / 1e6 })),
      letters: () =>
        digest([...session.letters(text, { role })].flatMap(([letter, probability]) => [
          letter.codePointAt(0) ?? END_OF_MESSAGE,
          probability * CERTAIN,
        ])),
      votes: () => digest(session.votes(text, { role })),
      score() {
        const { bytes, tokens, bits } = model.score(text, { role });
        return ` ${bytes} ${tokens} ${bits.toFixed(6)}`;
      },
    }[call]();
  }

  let results = "";
  for (const line of script.trimEnd().split("\n")) {
    const [call, number, ...words] = line.split(" ");
    const messages = words.flatMap((word, at) =>
      at % 2 ? [{ role: ROLES[words[at - 1]], content: unhex(word) }] : [],
    );
    results += `${call}${make(call, Number(number), messages) ?? ""}\n`;
  }
  return results;
}
