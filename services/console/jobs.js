// Lists of jobs, and what can be done to one.
import { get, may, path, send, session, watch } from "./api.js";
import { badge, button, card, empty, fill, h, heading, table } from "./dom.js";
import { clock, moment, stateName, t } from "./language.js";

const PAGE = 25;
const MOVES = {
  queued: ["pause", "cancel"], running: ["pause", "cancel"], retrying: ["retry", "pause", "cancel"],
  paused: ["resume", "cancel"], failed: ["retry"], cancelled: ["retry"], done: [],
};

export const jobName = (job) => job.filename || (job.live ? t("Live audio") : job.id);

/** `base` is empty for the business's own routes, and otherwise the start of the admin's routes for it. */
export function jobActions(job, refresh, base = "") {
  const labels = { pause: t("Pause"), resume: t("Resume"), retry: t("Retry"), cancel: t("Cancel") };
  const move = (action) => send("POST", base + path`jobs/${job.id}/${action}`).finally(refresh);
  const possible = MOVES[job.state].filter((action) => !job.live || action === "cancel");
  return may("manage") && possible.map((action, place) => button(".small", labels[action], () => move(action), { "data-key": job.id + place }));
}

/** A list that keeps itself up to date. Returns a function that refreshes it at once. */
export async function jobList(element, base = "") {
  let [state, cursors] = [null, []];
  const draw = ({ jobs, next_cursor }, refresh) => {
    const name = (job) => (session.who.admin ? jobName(job) : h("a", { href: path`#jobs/${job.id}`, "data-key": job.id }, jobName(job)));
    const tab = (each) =>
      button(".tab", each ? stateName(each) : t("All"), () => (([state, cursors] = [each, []]), refresh()), { "aria-pressed": String(each === state), "data-key": `tab-${each}` });
    fill(element,
      h("div.tabs", [null, ...Object.keys(MOVES)].map(tab)),
      jobs.length ? table([
        [t("Recording"), (job) => [name(job), job.error && job.state !== "done" && h("small.fault", job.error.detail)], "name"],
        [t("State"), (job) => badge(job.state)],
        [t("Length"), (job) => job.duration != null && clock(job.duration), "figure"],
        [t("Batch"), (job) => job.batch, "text"],
        [t("Submitted"), (job) => moment(job.created_at)],
        ["", (job) => jobActions(job, refresh, base), "actions"],
      ], jobs) : empty(t("No jobs here.")),
      h("div.row.paging",
        cursors.length > 0 && button(".small", t("Newer"), () => (cursors.pop(), refresh()), { "data-key": "newer" }),
        next_cursor && button(".small", t("Older"), () => (cursors.push(next_cursor), refresh()), { "data-key": "older" })));
  };
  return watch(async () => ({ state, ...(await get(`${base}jobs`, { state, cursor: cursors.at(-1), limit: PAGE })) }), draw);
}

export async function jobsPage(page) {
  const list = card();
  await jobList(list);
  fill(page, heading(t("Jobs"), null, may("submit") && h("a.button.primary", { href: "#try" }, t("Transcribe a recording"))), list);
}
