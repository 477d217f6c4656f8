// Trying a draft: one recording is transcribed without it and with it, and the two texts are compared.
import { get, path, request, session, submit, UNFINISHED } from "./api.js";
import { gap, turnElement } from "./dialogue.js";
import { button, card, empty, field, fileButton, fill, h, select, working } from "./dom.js";
import { jobName } from "./jobs.js";
import { clock, number, t } from "./language.js";

const BATCH = "console-trial";
const SAME_WORD_SECONDS = 0.5;
const CONTEXT_WORDS = 7;
const MOST_SHOWN = 200;

const bare = ({ word }) => word.replace(/[,.?!，。？！、]+$/, "");

/** A hotword is one word where there were several, which is no change to a reader. */
function readsTheSame(run) {
  const text = (tag) => run.filter((step) => step.tag === tag).map(bare).reduce((all, word) => all + gap(all, word) + word, "");
  return text("del") === text("ins");
}

/** Both texts time the same sound, so one pass in order of time lines them up. */
function align(before, after) {
  const same = (one, other) => one && other && bare(one) === bare(other) && Math.abs(one.start - other.start) < SAME_WORD_SECONDS;
  const steps = [];
  for (let [old, fresh] = [0, 0]; old < before.length || fresh < after.length; ) {
    if (same(before[old], after[fresh])) steps.push({ tag: "span", ...after[fresh++] }), old++;
    else if (same(before[old], after[fresh + 1])) steps.push({ tag: "ins", ...after[fresh++] });
    else if (same(before[old + 1], after[fresh]) || (before[old]?.start ?? Infinity) <= (after[fresh]?.start ?? Infinity)) steps.push({ tag: "del", ...before[old++] });
    else steps.push({ tag: "ins", ...after[fresh++] });
  }
  return steps;
}

/** Each run of changed words, with the words around it, in order of time. */
function changes(before, after) {
  const words = ({ segments }, channel) => segments.filter((segment) => segment.channel === channel).flatMap((segment) => segment.words);
  const found = [];
  for (const channel of new Set([...before.segments, ...after.segments].map((segment) => segment.channel))) {
    const steps = align(words(before, channel), words(after, channel));
    const context = (from, to) => steps.slice(Math.max(0, from), to).filter((step) => step.tag !== "del").map((step) => ({ ...step, tag: "span" }));
    for (let first = 0, end; first < steps.length; first = end + 1) {
      for (end = first; end < steps.length && steps[end].tag !== "span"; ) end++;
      const run = steps.slice(first, end).sort((one, other) => one.tag.localeCompare(other.tag));
      if (!readsTheSame(run)) found.push({ channel, start: steps[first].start, steps: [...context(first - CONTEXT_WORDS, first), ...run, ...context(end, end + CONTEXT_WORDS)] });
    }
  }
  return found.sort((one, other) => one.start - other.start);
}

function comparison(before, after) {
  const found = changes(before, after);
  const named = after.segments.some((segment) => segment.channel > 0);
  const row = ({ channel, start, steps }) => turnElement(channel, named, h("span.time", clock(start)),
    h("p", steps.map((step, place) => [gap(steps[place - 1]?.word, step.word), h(step.tag, step.word)])));
  return [
    h("p.verdict", t("Places changed: {}. Hotwords heard: {} before, {} now.", number(found.length), before.hotwords.length, after.hotwords.length)),
    after.warnings.map((warning) => h("p.why", warning)),
    found.length ? h("div.dialogue", found.slice(0, MOST_SHOWN).map(row)) : empty(t("The words are the same as before.")),
    found.length > MOST_SHOWN && h("p.quiet", t("The first {} are shown.", MOST_SHOWN)),
  ];
}

/** The job is erased afterwards, also if the page is left meanwhile. */
async function transcribe(file, fields) {
  let job = await submit(file, { ...fields, batch: BATCH, priority: 1000 });
  try {
    while (UNFINISHED.includes(job.state) && job.state !== "paused") job = await get(path`jobs/${job.id}`, { wait: 5 });
    if (job.state === "paused") throw new Error(t("Its queue or batch is paused."));
    if (job.state !== "done") throw new Error(job.error?.detail ?? t("This job was cancelled."));
    return await get(path`jobs/${job.id}/transcript`);
  } finally {
    await request("DELETE", path`jobs/${job.id}`, { signal: null });
  }
}

/** `prepare(say)` readies the draft, and gives the job fields for without it and with it. */
export async function trialCard(prepare) {
  const recent = (await get("jobs", { state: "done", limit: 30 })).jobs.filter((job) => job.batch !== BATCH);
  const earlier = select(recent.map((job) => [job.id, `${jobName(job)} (${clock(job.duration)})`]));
  const outcome = h("div.stack", { "aria-live": "polite" });
  const say = (text) => fill(outcome, working(text));
  const run = async (getFile, common = {}) => {
    try {
      const variants = await prepare(say);
      say(t("Transcribing without the draft, and with it…"));
      const file = await getFile();
      fill(outcome, comparison(...(await Promise.all(variants.map((fields) => transcribe(file, { ...common, ...fields }))))));
    } catch (error) {
      fill(outcome, h("p.fault", { role: "alert" }, error.message));
    }
  };
  const runEarlier = () => {
    const job = recent[earlier.selectedIndex];
    const getFile = async () => new File([await (await request("GET", path`jobs/${job.id}/audio`)).blob()], jobName(job));
    const { model, mix_channels } = job.options;
    return run(getFile, { mix_channels, model: session.who.models.includes(model) ? model : null });
  };
  return card(t("Try the draft"),
    h("p.quiet", t("See what it changes in a recording, against the version in use. No job is affected until you publish.")),
    h("div.row.ends",
      recent.length > 0 && [field(t("An earlier job"), earlier), button("", t("Compare"), runEarlier)],
      fileButton("", t("Compare on a file…"), (file) => run(() => file))),
    outcome);
}
