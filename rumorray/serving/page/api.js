// Calling the server, and asking for its token when it wants one.

import { byId } from "./dom.js";

let asking = null;

export async function call(method, path, body) {
  for (;;) {
    const token = sessionStorage.getItem("token");
    const headers = { "Content-Type": "application/json" };
    if (token) headers.Authorization = `Bearer ${token}`;
    const response = await fetch(path, { method, headers, body: body && JSON.stringify(body) }).catch(() => {
      throw new Error("The server does not answer.");
    });
    if (response.ok) return response;
    if (response.status !== 401) {
      const refusal = await response.json().catch(() => ({}));
      throw new Error(refusal.detail ?? `The server answered ${response.status}.`);
    }
    if (token === sessionStorage.getItem("token")) await (asking ??= askForToken());
  }
}

export const get = async (path) => (await call("GET", path)).json();

export const cascadePath = (id) => `v1/cascades/${encodeURIComponent(id)}`;

function askForToken() {
  byId("login").showModal();
  return new Promise((resolve) => {
    byId("login").onclose = () => {
      sessionStorage.setItem("token", byId("token").validity.valid ? byId("token").value.trim() : "");
      byId("token").value = "";
      asking = null;
      resolve();
    };
  });
}
