// Queues: one business's, and for the administrator all of them.
import { get, may, path, send, watch } from "./api.js";
import { barChart, stepChart } from "./charts.js";
import { badge, button, card, empty, fill, h, heading, notify, table } from "./dom.js";
import { jobList } from "./jobs.js";
import { language, moment, number, span, stageName, stateName, t } from "./language.js";

const USAGE_DAYS = 30;
const DAY_MS = 86400e3;

const adminBase = (name) => path`admin/businesses/${name}/`;
const waiting = (queue) => queue.jobs.queued + queue.jobs.retrying;

function queueActions(queue, base, refresh, size = "") {
  const act = (action, label, key) => button(size, label, async () => {
    const { moved } = await send("POST", `${base}queue/${action}`);
    notify(t("Jobs moved: {}", number(moved)));
    await refresh();
  }, { "data-key": base + key });
  return may("manage") && [
    queue.jobs.failed > 0 && act("retry-failed", t("Retry failed"), "retry"),
    !queue.paused && queue.jobs.paused > 0 && act("resume", t("Resume paused"), "resume"),
    queue.paused ? act("resume", t("Resume queue"), "hold") : act("pause", t("Pause queue"), "hold"),
  ];
}

const lanes = ({ lanes: { in_use, quota } }) => [
  `${number(in_use)} / ${number(quota)}`,
  h("div.track", h("i", { style: { width: `${Math.min(100, (100 * in_use) / (quota || 1))}%` } })),
];

function usage({ days, jobs, audio_seconds }, dates) {
  const seconds = new Map(days.map((day) => [day.day, day.audio_seconds]));
  const label = (date) => new Date(date).toLocaleDateString(language, { month: "short", day: "numeric", timeZone: "UTC" });
  return [
    h("h2", t("Audio transcribed")),
    jobs ? [
      barChart(t("Audio transcribed"), dates.map((date) => ({ label: label(date), value: seconds.get(date) ?? 0 })), span),
      h("div.legend", t("Last {} days: {} of audio. Jobs: {}", USAGE_DAYS, span(audio_seconds), number(jobs))),
    ] : empty(t("Nothing in the last {} days.", USAGE_DAYS)),
  ];
}

function replicas({ pool, history }) {
  if (!history.length) return [h("h2", t("Replicas")), empty(t("Nothing to show: replicas are recorded when a cluster scales itself."))];
  const stages = [...new Set(history.flatMap((sample) => Object.keys(sample.replicas)))];
  const series = stages.map((stage) => ({ name: stageName(stage), values: history.map((sample) => sample.replicas[stage] ?? 0) }));
  const times = history.map((sample) => Date.parse(sample.at));
  return [h("h2", t("Replicas in pool “{}”", pool)), stepChart(t("Replicas"), times, Math.max(Date.now(), times.at(-1)), series, moment)];
}

/** `name` is given when the administrator looks at a business. */
export async function queuePage(page, name) {
  const base = name ? adminBase(name) : "";
  const [top, used, scaled, list] = [h("div"), card(), card(), card()];
  const dates = Array.from({ length: USAGE_DAYS }, (_, day) => new Date(Date.now() - (USAGE_DAYS - 1 - day) * DAY_MS).toISOString().slice(0, 10));
  const tile = (label, value, kind) => h("div.card.tile", { "data-kind": kind }, h("span", label), h("b", value));
  const refreshJobs = await jobList(list, base);
  const draw = (queue, refresh) => fill(top,
    heading([name || t("Queue"), " ", queue.paused && badge("paused")], queue.paused && t("New jobs are accepted, and wait until it is resumed."),
      queueActions(queue, base, () => Promise.all([refresh(), refreshJobs()]))),
    h("div.tiles",
      tile(stateName("queued"), number(waiting(queue)), "waiting"),
      tile(stateName("paused"), number(queue.jobs.paused), "paused"),
      tile(stateName("failed"), number(queue.jobs.failed), queue.jobs.failed ? "failed" : "clear"),
      tile(t("Lanes in use"), lanes(queue), "lanes")));
  await Promise.all([
    watch(() => get(`${base}queue`), draw),
    watch(() => get(`${base}usage`, { start: dates[0] }), (answer) => fill(used, usage(answer, dates)), 30),
    watch(() => get(`${base}replicas`), (answer) => fill(scaled, replicas(answer)), 30),
  ]);
  fill(page, top, h("div.halves", used, scaled), list);
}

export async function allQueuesPage(page) {
  const list = card();
  const name = ({ business, paused }) => [h("a", { href: path`#queues/${business}`, "data-key": business }, business), " ", paused && badge("paused")];
  await watch(() => get("admin/queues"), (queues, refresh) => fill(list, queues.length ? table([
    [t("Business"), name, "name"],
    [stateName("queued"), (queue) => number(waiting(queue)), "figure"],
    [stateName("paused"), (queue) => number(queue.jobs.paused), "figure"],
    [stateName("failed"), (queue) => h("span", { class: queue.jobs.failed > 0 && "fault" }, number(queue.jobs.failed)), "figure"],
    [stateName("done"), (queue) => number(queue.jobs.done), "figure"],
    [t("Lanes in use"), lanes, "figure"],
    ["", (queue) => queueActions(queue, adminBase(queue.business), refresh, ".small"), "actions"],
  ], queues) : empty([t("No key yet? On the server, run"), " ", h("code", "voxlane business add NAME")])), 3);
  fill(page, heading(t("Queues"), t("Every business's jobs and lanes.")), list);
}
