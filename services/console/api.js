// Talking to the gateway. Addresses are relative, so that a proxy may put it under any path.
import { notify } from "./dom.js";
import { t } from "./language.js";

export const UNFINISHED = ["queued", "paused", "running", "retrying"];

/** The key lasts as long as the tab. `who` is GET /v1/key's answer, or {admin: true}. */
export const session = { key: sessionStorage.getItem("key"), who: null };
export const may = (scope) => session.who.admin || session.who.scopes.includes(scope);

let visit = new AbortController();

/** The signal that ends whatever the present page has started. */
export const pageSignal = () => visit.signal;

export function leavePage() {
  visit.abort();
  visit = new AbortController();
}

export async function signIn(key) {
  session.key = key;
  if (!/^[ -~]+$/.test(key)) throw new Error(t("That key is not valid."));
  session.who = await get("key").catch(async (error) => {
    if (error.status !== 401) throw error;
    await get("admin/models");
    return { admin: true };
  });
  sessionStorage.setItem("key", key);
}

export function signOut() {
  session.key = session.who = null;
  sessionStorage.removeItem("key");
  dispatchEvent(new Event("signedout"));
}

/** A path in which each value is escaped: path`jobs/${id}`. */
export const path = (parts, ...values) => String.raw(parts, ...values.map(encodeURIComponent));

function failure(status, text) {
  if (status === 401 && session.who) signOut();
  let detail = status ? t("The server answered {}.", status) : t("The server cannot be reached.");
  try {
    detail = status === 401 ? t("That key is not valid.") : (JSON.parse(text).detail ?? detail);
  } catch {
    // a proxy's own error page
  }
  return Object.assign(new Error(detail), { status });
}

export async function request(method, route, { query = {}, ...options } = {}) {
  const search = new URLSearchParams(Object.entries(query).filter(([, value]) => value != null));
  const headers = { Authorization: `Bearer ${session.key}` };
  const response = await fetch(`v1/${route}?${search}`, { method, headers, cache: "no-store", signal: visit.signal, ...options })
    .catch((error) => Promise.reject(error.name === "AbortError" ? error : failure(0)));
  if (!response.ok) throw failure(response.status, await response.text());
  return response;
}

export const send = async (method, route, options) => (await request(method, route, options)).json();
export const get = (route, query) => send("GET", route, { query });

export function form(file, fields) {
  const body = new FormData();
  for (const [name, value] of Object.entries(fields)) {
    if (value != null) body.append(name, typeof value === "string" ? value : JSON.stringify(value));
  }
  body.append("file", file, file.name);
  return body;
}

/** Queue a recording. This is an XMLHttpRequest because fetch does not report an upload's progress. */
export function submit(file, fields, onProgress = () => {}) {
  return new Promise((resolve, reject) => {
    const upload = new XMLHttpRequest();
    upload.open("POST", "v1/jobs");
    upload.setRequestHeader("Authorization", `Bearer ${session.key}`);
    upload.upload.onprogress = (event) => onProgress(event.loaded / event.total);
    upload.onabort = () => reject(new DOMException("", "AbortError"));
    upload.onload = upload.onerror = () =>
      upload.status === 202 ? resolve(JSON.parse(upload.responseText)) : reject(failure(upload.status, upload.responseText));
    visit.signal.addEventListener("abort", () => upload.abort());
    upload.send(form(file, fields));
  });
}

export async function sleep(seconds) {
  const { signal } = visit;
  await new Promise((resolve) => setTimeout(resolve, seconds * 1000));
  signal.throwIfAborted();
}

/** Draw what `load` gives, and again whenever it changes while the tab is seen. Returns a function that looks at once. */
export async function watch(load, draw, seconds = 2) {
  const { signal } = visit;
  let [shown, asked, answered] = [null, 0, 0];
  const refresh = async () => {
    const turn = ++asked;
    const value = await load();
    if (turn < answered) return; // a later answer has overtaken this one
    answered = turn;
    if (shown !== (shown = JSON.stringify(value))) draw(value, refresh);
  };
  const again = async () => {
    if (signal.aborted) return;
    if (!document.hidden) await refresh().catch((error) => signal.aborted || notify(error.message, "bad"));
    setTimeout(again, seconds * 1000);
  };
  await refresh();
  setTimeout(again, seconds * 1000);
  return refresh;
}
