// Hotword lists and language models: edit a draft, try it, publish it, roll back.
import { form, get, may, pageSignal, path, request, send, session, sleep, watch } from "./api.js";
import { badge, button, card, field, fileButton, fill, h, heading, notify, select, table } from "./dom.js";
import { moment, number, t } from "./language.js";
import { trialCard } from "./trial.js";

const NAME = /^[\p{L}\p{N}_][\p{L}\p{N}_.-]{0,63}$/u;

/** Each cell is quoted if it could be taken for two, and a header keeps the first phrase from being taken for one. */
function asCsv(phrases) {
  const cell = (text) => (/[",;|，\t]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text);
  return ["phrase,weight", ...phrases.map(({ phrase, weight }) => cell(phrase) + (weight === 1 && !/[;|，]/.test(phrase) ? "" : `,${weight}`))].join("\n");
}

function versionTable(route, resource, refresh) {
  const use = ({ version }) => button(".small", version < resource.version ? t("Roll back to this") : t("Use this"), async () => {
    await send("POST", `${route}/rollback`, { query: { version } });
    notify(t("New jobs now use version {}.", version));
    await refresh();
  });
  const notes = ({ phrase_count, error, report }) => [
    phrase_count != null && t("Phrases: {}", number(phrase_count)),
    error && h("span.fault", error),
    report && h("details", h("summary", t("Build report")), h("pre", report.join("\n"))),
  ];
  return table([
    [t("Version"), ({ version }) => `v${version}`],
    [t("State"), ({ version, state }) => badge(version === resource.version ? "current" : state)],
    [t("Submitted"), ({ created_at }) => moment(created_at)],
    [t("Details"), notes, "text"],
    ["", (each) => may("manage") && each.state === "ready" && each.version !== resource.version && use(each), "actions"],
  ], resource.versions.toReversed());
}

/** What the two pages share. `kind` has the wording, the draft's controls, and how to publish and try it. */
async function resourcePage(page, name, kind) {
  const [shelf, history] = [h("nav.card.shelf", { "aria-label": kind.title }), h("div")];
  const route = (of) => `${kind.collection}/${encodeURIComponent(of)}`;
  const nameInput = h("input", { value: name, maxlength: 64, readonly: Boolean(name), placeholder: "freight" });
  let current = null;
  const remove = async () => {
    if (!confirm(t("Delete every version of {}?", name))) return;
    await request("DELETE", route(name));
    location.hash = kind.section;
  };
  const refresh = await watch(() => get(kind.collection), (resources, again) => {
    current = resources.find((each) => each.name === name);
    const link = (each) => h("a", { href: path`#${kind.section}/${each.name}`, "aria-current": each === current && "page", "data-key": each.name },
      h("span", each.name), each.version && h("small", `v${each.version}`));
    fill(shelf, resources.map(link), h("a", { href: `#${kind.section}`, "aria-current": !name && "page" }, t("+ New")));
    fill(history, current && card(t("Versions"), versionTable(route(name), current, again),
      may("manage") && h("div.row", button(".small.danger", t("Delete"), remove))));
  });
  const publish = async () => {
    const wanted = nameInput.value.trim();
    if (!NAME.test(wanted)) throw (nameInput.focus(), new Error(t("Give it a name of letters, digits, “.”, “_” and “-”.")));
    const taken = !name && (await get(kind.collection)).some((each) => each.name === wanted);
    if (taken && !confirm(t("{} exists. Publish this as its next version?", wanted))) return;
    notify(kind.published((await send("PUT", route(wanted), { body: kind.body() })).versions.at(-1).version));
    if (name) await refresh();
    else location.hash = path`${kind.section}/${wanted}`;
  };
  if (current) await kind.load?.(route(name));
  const draft = card(t("Draft"), field(t("Name"), nameInput), kind.controls,
    may("manage") && h("div.row", button(".primary", kind.publishLabel, publish), kind.upload));
  const trial = may("manage") && may("submit") && (await trialCard((say) => kind.variants(current?.version && name, say)));
  fill(page, heading(kind.title, kind.about), h("div.shelved", shelf, h("div.stack", draft, trial, history)));
}

export function hotwordsPage(page, name) {
  const text = h("textarea", { rows: 9, spellcheck: "false", placeholder: t("liftgate\nbill of lading, 2\nSpokane") });
  const read = (body) => send("POST", "read-hotwords", { body });
  const body = () => {
    if (!text.value.trim()) throw (text.focus(), new Error(t("The draft is empty.")));
    return new Blob(["\ufeff", text.value]);
  };
  return resourcePage(page, name, {
    section: "hotwords",
    collection: "hotword-lists",
    title: t("Hotwords"),
    about: t("Names and terms that must come out right."),
    controls: field(t("Phrases"), text, t("One a line, or pasted from a spreadsheet. A weight may follow a comma: 1 is normal, 2 is stronger, and below 0 suppresses.")),
    upload: fileButton("", t("Load a file…"), async (file) => (text.value = asCsv(await read(new Blob([file]))))),
    publishLabel: t("Publish"),
    published: (version) => t("New jobs now use version {}.", version),
    load: async (route) => (text.value = asCsv((await get(route)).phrases)),
    body,
    async variants(published) {
      const others = session.who.hotword_lists.filter((list) => list !== name);
      return [{ hotword_lists: published ? [...others, name] : others }, { hotword_lists: others, hotwords: await read(body()) }];
    },
  });
}

export function languageModelsPage(page, name) {
  let [file, built] = [null, null];
  const chosen = h("small");
  const choose = (value) => {
    [file, built] = [value, null];
    fill(chosen, file && t("Using the file {}. Type above to use that text instead.", file.name));
  };
  const text = h("textarea", { rows: 9, oninput: () => choose(null), placeholder: t("I need a truck with a liftgate.\nPlease call $CONTACT.") });
  const model = select(session.who.models.map((each) => [each]), { onchange: () => (built = null) });
  const body = () => {
    if (!file && !text.value.trim()) throw (text.focus(), new Error(t("The draft is empty.")));
    return form(file ?? new File(["\ufeff", text.value], "text"), { model: model.value });
  };
  // Only a built model can be tried, so the draft is built under a name that no job uses, and deleted on leaving.
  const draftName = `draft-${Math.random().toString(36).slice(2, 10)}`;
  const draftRoute = `language-models/${draftName}`;
  let exists = false;
  const discard = () => exists && request("DELETE", draftRoute, { signal: null, keepalive: true }).catch(() => {});
  pageSignal().addEventListener("abort", discard);
  addEventListener("pagehide", discard, { signal: pageSignal() });
  const build = async () => {
    let latest = (await send("PUT", draftRoute, { body: body() })).versions.at(-1);
    exists = true;
    while (latest.state === "building") latest = (await sleep(0.5), await get(draftRoute)).versions.at(-1);
    if (latest.error) throw new Error(latest.error);
    return true;
  };
  return resourcePage(page, name, {
    section: "models",
    collection: "language-models",
    title: t("Language models"),
    about: t("Built from your own text, they teach the recogniser how your callers talk."),
    controls: [
      session.who.models.length > 1 && field(t("Model"), model),
      field(t("Text"), text, t("Sentences like those that are spoken, one a line. More is better.")),
      chosen,
    ],
    upload: fileButton("", t("Load a file…"), choose),
    publishLabel: t("Build and publish"),
    published: (version) => t("Version {} is being built, and is used once it is ready.", version),
    body,
    async variants(published, say) {
      say(t("Building the draft…"));
      built ||= await build();
      return [{ model: model.value, lm: published || "" }, { model: model.value, lm: draftName }];
    },
  });
}
