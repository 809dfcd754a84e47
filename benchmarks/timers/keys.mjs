// Type each line through cubbylm.js, as keys.c does through the library.
import { load } from "./cubbylm.js";

export async function type(lines) {
  const { files } = document.querySelector("input");
  const [file, wasm] = await Promise.all([...files].map((each) => each.arrayBuffer()));
  const started = performance.now();
  const model = await load(file, { wasm });
  const profile = model.profile();
  const session = model.session([], { profile });
  session.suggest("");
  const first = (performance.now() - started) / 1000;

  let [seconds, sum] = [0, 0];
  for (const line of lines) {
    const drafts = Array.from(line.matchAll(/./gsu), ({ index }) => line.slice(0, index));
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
