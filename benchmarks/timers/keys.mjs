// Type each line through cubbylm.js, as keys.c does through the library.
import { load } from "./cubbylm.js";

const fetched = async (name) => (await fetch(name)).arrayBuffer();

export async function type(lines) {
  const [file, wasm] = await Promise.all(["model.cubby", "cubbylm.wasm"].map(fetched));
  const started = performance.now();
  const model = await load(file, { wasm });
  const profile = model.profile();
  const session = model.session([], { profile });
  session.suggest("");
  const first = (performance.now() - started) / 1000;

  let [seconds, sum] = [0, 0];
  for (const line of lines) {
    const drafts = [...line].map((_, end, characters) => characters.slice(0, end).join(""));
    const began = performance.now(); // its steps are coarse, but their errors cancel in the sum
    for (const draft of drafts) {
      sum += (session.suggest(draft)[0]?.probability ?? 0) * 2 ** 32;
      sum += session.complete(draft) !== "";
    }
    seconds += (performance.now() - began) / 1000;
    profile.learn(line);
  }
  globalThis.kept = session; // so that its memory is still there to be measured
  return { first, seconds, sum, memory: model.memory };
}
