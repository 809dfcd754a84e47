// What the parts of the page share. Text only ever enters the page as text nodes.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// The server counts code points, and a string counts UTF-16 units.
export const slice = (text, start, end) => [...text].slice(start, end).join("");

export async function call(method, path, body) {
  const response = await fetch(`v1/${path}`, {
    method,
    headers: { "Content-Type": "application/json", Authorization: `Bearer ${byId("key").value}` },
    body: JSON.stringify(body),
    keepalive: method === "DELETE",
  });
  byId("key-form").hidden = response.status !== 401;
  if (response.status === 204) return null;
  const answer = await response.json();
  if (!response.ok) throw Object.assign(new Error(answer.error.message), { status: response.status });
  byId("problem").hidden = true;
  return answer;
}

addEventListener("unhandledrejection", ({ reason }) => {
  const isUnreachable = reason instanceof TypeError;
  byId("problem").textContent = isUnreachable ? "The server cannot be reached." : reason.message;
  byId("problem").hidden = false;
});
