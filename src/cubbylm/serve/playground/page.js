// What the parts of the page share. Text only ever enters the page as text nodes.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// Its row is about to go, so the focus moves to the list.
export function forgetButton(name, list, forget) {
  const button = element("button", { ariaLabel: `Forget ${name}` }, "Forget");
  button.onclick = ({ detail }) => {
    if (detail > 1) return; // the second half of a double click, on the row that moved up
    button.disabled = true;
    list.focus({ preventScroll: true });
    forget().finally(() => (button.disabled = false));
  };
  return button;
}

// The server counts code points, and a string counts UTF-16 units.
export const slice = (text, start, end) => [...text].slice(start, end).join("");

// A request that failed. `status` is missing if the server was not reached.
class Failure extends Error {}

export async function call(method, path, body) {
  const response = await fetch(`v1/${path}`, {
    method,
    headers: { "Content-Type": "application/json", Authorization: `Bearer ${byId("key").value}` },
    body: JSON.stringify(body),
    keepalive: method === "DELETE",
  }).catch(() => {
    throw new Failure("The server cannot be reached.");
  });
  const { ok, status } = response;
  byId("key-form").hidden = status !== 401;
  if (status === 204) return null;
  const answer = await response.json();
  if (!ok) throw Object.assign(new Failure(answer.error.message), { status });
  byId("problem").hidden = true;
  return answer;
}

function showFailure(event) {
  const error = event.reason ?? event.error;
  if (!(error instanceof Failure)) return;
  event.preventDefault();
  byId("problem").textContent = error.message;
  byId("problem").hidden = false;
}

addEventListener("unhandledrejection", showFailure);
addEventListener("error", showFailure);
