import { drawBoard } from "./board.js";
import { startComposer } from "./composer.js";
import { byId } from "./page.js";
import { startProfile } from "./profile.js";
import { score } from "./score.js";

const start = () => drawBoard().then(startProfile).then(startComposer).then(score);

for (const chosen of ["chat", "score"]) {
  byId(`show-${chosen}`).onclick = () => {
    for (const view of ["chat", "score"]) {
      byId(`${view}-view`).hidden = view !== chosen;
      byId(`show-${view}`).ariaPressed = view === chosen;
    }
  };
}

byId("key-form").onsubmit = (event) => {
  event.preventDefault();
  start();
};

start();
