import { byId, call, element } from "./page.js";

let tokens = [];
let buttons = [];

export async function drawBoard() {
  const { columns, cells } = await call("GET", "board");
  tokens = cells;
  buttons = cells.map((held, cell) => {
    const properties = { tabIndex: cell ? -1 : 0, ariaLabel: `Cell ${cell}` };
    const button = element("button", { ...properties, className: held.length ? "" : "empty" });
    button.onpointerenter = button.onfocus = () => show(cell);
    button.onkeydown = (event) => {
      const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns }[event.key];
      const next = buttons[cell + step];
      if (!next) return;
      event.preventDefault();
      [button.tabIndex, next.tabIndex] = [-1, 0];
      next.focus();
    };
    return button;
  });
  byId("board").style.gridTemplateColumns = `repeat(${columns}, 1fr)`;
  byId("board").replaceChildren(...buttons);
}

export function lightBoard(opened, suggestions) {
  buttons.forEach((button, cell) => {
    const place = suggestions.findIndex((each) => each.cell === cell);
    button.classList.toggle("opened", opened.includes(cell));
    button.classList.toggle("holding", place >= 0);
    button.textContent = place >= 0 ? place + 1 : "";
  });
  const ranked = opened.reduce((sum, cell) => sum + tokens[cell].length, 0);
  byId("board-caption").textContent =
    `${tokens.flat().length.toLocaleString("en")} tokens live in ${tokens.length} cells. ` +
    `For this word it opens the ${opened.length} lit ones and ranks their ${ranked}, ` +
    "with those that it can copy or that fit your letters. Numbers mark the suggestions.";
  if (!byId("board").matches(":hover, :focus-within")) show(suggestions[0]?.cell ?? opened[0]);
}

function show(cell) {
  buttons.forEach((button, other) => button.classList.toggle("shown", other === cell));
  const visible = (token) => token.replaceAll(" ", "·").replaceAll("\n", "↵");
  byId("cell").replaceChildren(
    element("p", {}, `Cell ${cell} ${tokens[cell].length ? "holds" : "is empty"}`),
    ...tokens[cell].map((token) => element("code", {}, visible(token))),
  );
}
