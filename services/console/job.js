// One job: its recording, its text, and where its time went.
import { get, may, path, request, sleep, UNFINISHED } from "./api.js";
import { dialogue } from "./dialogue.js";
import { badge, button, card, download, empty, fill, h, heading, working } from "./dom.js";
import { jobActions, jobName } from "./jobs.js";
import { clock, moment, span, stageName, t } from "./language.js";
import { Player } from "./player.js";

const STAGES = ["vad", "acoustic", "decoder", "punct"];
const between = (start, end) => Math.max(0, (new Date(end) - new Date(start)) / 1000);

function whyWaiting({ code, detail }) {
  return {
    queue_paused: t("Its queue or batch is paused."),
    paused: t("It is paused."),
    retry_delay: t("An attempt failed. It will be tried again shortly."),
    no_free_lane: t("All of the business's lanes are busy."),
    starting: t("A lane is free, and it is about to start."),
  }[code] ?? detail;
}

function outcomeName(outcome) {
  return {
    done: t("Done"), paused: t("Paused"), cancelled: t("Cancelled"), undefined: t("Running"), null: t("Running"),
    server_stopped: t("The server stopped"), bad_audio: t("Unreadable audio"),
  }[outcome] ?? outcome;
}

/** [label, seconds] rows, as bars on one scale. */
function bars(rows, most) {
  const bar = ([label, seconds, kind]) =>
    h("div.bar", h("span", label), h("b", span(seconds)), h("div.track", h("i", { class: kind, style: { width: `${(100 * seconds) / most}%` } })));
  return rows.map(bar);
}

function timing(job) {
  const waits = (job.live ? [] : job.attempts).map((attempt, place) => {
    const before = job.attempts[place - 1];
    if (before) return [t("Waited after: {}", outcomeName(before.outcome)), between(before.ended_at, attempt.started_at), "wait"];
    return [t("Waited for a lane"), between(job.created_at, job.started_at), "wait"];
  });
  const stages = Object.entries(job.stage_seconds)
    .sort(([one], [other]) => STAGES.indexOf(one) - STAGES.indexOf(other))
    .map(([stage, seconds]) => [stageName(stage), seconds]);
  const most = Math.max(0.001, ...[...waits, ...stages].map(([, seconds]) => seconds));
  return card(t("Where the time went"),
    job.waiting && h("p.why", { title: job.waiting.detail }, whyWaiting(job.waiting)),
    bars([...waits, ...stages], most),
    job.state === "done" && h("small", t("Finished {} after it was submitted. Parts run side by side, so stages can add up to more.", span(between(job.created_at, job.finished_at)))));
}

function facts(job) {
  const { model, lm, hotword_lists } = job.resources;
  const versioned = ({ name, version }) => `${name} v${version}`;
  const rows = [
    [t("Submitted"), moment(job.created_at)],
    [t("Length"), job.duration != null && clock(job.duration)],
    [t("Model"), model.name],
    [t("Language model"), lm && versioned(lm)],
    [t("Hotword list"), hotword_lists.map(versioned).join(", ")],
    [t("Batch"), job.batch],
    [t("Attempts"), job.attempts.length > 1 && job.attempts.map((attempt) => outcomeName(attempt.outcome)).join(" → ")],
    ...Object.entries(job.metadata).map(([name, value]) => [name, String(value)]),
    ["ID", h("code", job.id)],
  ];
  return card(t("Details"), h("dl", rows.filter(([, value]) => value).map(([name, value]) => [h("dt", name), h("dd", value)])));
}

async function progress(job) {
  if (job.state === "failed") {
    // A live stream that broke off keeps the text it had, if it had any.
    const kept = job.live && (await get(path`jobs/${job.id}/transcript`).catch(() => null));
    return card(null, h("p.fault", { role: "alert" }, job.error.detail), kept && dialogue(kept));
  }
  if (job.state === "cancelled") return card(null, empty(t("This job was cancelled.")));
  if (job.waiting) return card(null, empty(t("The text will appear here.")));
  return card(null, working(t("Transcribing…"), job.parts_total ? job.parts_done / job.parts_total : null));
}

async function result(job) {
  const transcript = await get(path`jobs/${job.id}/transcript`);
  const player = transcript.duration > 0 && may("manage") && new Player(job.id, transcript);
  const save = ([format, suffix]) => button(".small", suffix.toUpperCase(), async () => {
    const response = await request("GET", path`jobs/${job.id}/transcript`, { query: { format } });
    download(await response.blob(), `${jobName(job).replace(/\.[^.]*$/, "")}.${suffix}`);
  });
  return [
    player ? player.element : !may("manage") && h("p.quiet", t("Listening takes a key with the scope “manage”.")),
    card(null,
      h("div.row.spread",
        h("div.row.legend", h("mark", t("Hotword")), h("span.doubtful", t("Doubtful")), player && h("span.quiet", t("Click a word to hear it"))),
        h("div.row", { role: "group", "aria-label": t("Download") }, [["text", "txt"], ["srt", "srt"], ["vtt", "vtt"], ["json", "json"]].map(save))),
      transcript.warnings.map((warning) => h("p.why", warning)),
      transcript.segments.length ? dialogue(transcript, player) : empty(t("No speech was found."))),
  ];
}

export async function jobPage(page, id) {
  const [top, main, side] = [h("div"), h("div.stack"), h("aside.stack")];
  let shown = null;
  const erase = async () => {
    if (!confirm(t("Erase this recording and its text for good?"))) return;
    await request("DELETE", path`jobs/${id}`);
    location.hash = "jobs";
  };
  const look = async (wait) => {
    const job = await get(path`jobs/${id}`, { wait });
    if (shown === (shown = JSON.stringify(job))) return job;
    fill(top, heading([jobName(job), " ", badge(job.state)], null, jobActions(job, look), may("manage") && button(".small.danger", t("Erase"), erase, { "data-key": "erase" })));
    fill(side, timing(job), facts(job));
    fill(main, await (job.state === "done" ? result : progress)(job));
    return job;
  };
  fill(page, top, h("div.split", main, side));
  // A failed job may be retried, from here or from elsewhere.
  for (let job = await look(); job.state !== "done"; job = await look(1)) {
    if (!UNFINISHED.includes(job.state)) await sleep(1);
  }
}
