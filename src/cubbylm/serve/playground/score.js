import { byId, call, element } from "./page.js";

const HOTTEST = 16; // bits

export async function score() {
  const text = byId("passage").value;
  const { pieces, bits_per_byte } = await call("POST", "score", { text, pieces: true });
  if (text !== byId("passage").value) return;
  const coloured = new DocumentFragment();
  for (const [piece, bits] of pieces) {
    const span = element("span", { title: `${bits.toFixed(1)} bits` }, piece);
    span.style.setProperty("--heat", `${75 * Math.min(bits / HOTTEST, 1) ** 1.5}%`);
    coloured.append(span);
  }
  byId("pieces").replaceChildren(coloured);
  byId("total").textContent = text && `${bits_per_byte.toFixed(2)} bits per byte`;
}

byId("passage").oninput = score;
