// Try it: a file or the microphone.
import { get, path, session, submit } from "./api.js";
import { card, field, fileButton, fill, h, heading, select, working } from "./dom.js";
import { t } from "./language.js";
import { microphone } from "./microphone.js";

/** The controls, and a function that gives the job fields that they stand for. */
async function optionsForm() {
  const [lists, languageModels] = await Promise.all([get("hotword-lists"), get("language-models")]);
  const names = (resources) => resources.filter((each) => each.version).map((each) => [each.name]);
  const choice = (resources) => select([["*", t("The business's default")], ["", t("None")], ...names(resources)]);
  const [model, list, lm] = [select(session.who.models.map((name) => [name])), choice(lists), choice(languageModels)];
  const hotwords = h("textarea", { rows: 3 });
  const redact = h("input", { type: "checkbox" });
  const element = card(t("Options"),
    session.who.models.length > 1 && field(t("Model"), model),
    field(t("Extra hotwords"), hotwords, t("Names and terms to listen for, one a line.")),
    field(t("Hotword list"), list),
    field(t("Language model"), lm),
    h("label.check", redact, t("Hide phone, ID and card numbers")));
  const read = () => ({
    model: model.value,
    hotwords: hotwords.value.split("\n").map((line) => line.trim()).filter(Boolean),
    ...(list.value !== "*" && { hotword_lists: list.value ? [list.value] : [] }),
    ...(lm.value !== "*" && { lm: lm.value }),
    ...(redact.checked && { redact: true }),
  });
  return [element, read];
}

export async function tryPage(page) {
  const [options, readOptions] = await optionsForm();
  const status = h("div");
  const transcribe = async (file) => {
    try {
      const job = await submit(file, readOptions(), (done) => fill(status, working(t("Uploading {}", file.name), done)));
      location.hash = path`jobs/${job.id}`;
    } finally {
      fill(status);
    }
  };
  const zone = h("section.card.drop", {
    ondragover: () => zone.classList.add("over"),
    ondragleave: () => zone.classList.remove("over"),
    ondrop: ({ dataTransfer: { files } }) => (zone.classList.remove("over"), files.length && transcribe(files[0])),
  },
    h("h2", t("Drop a recording here")),
    h("p.quiet", t("WAV, MP3, M4A, Opus, AMR, video and more. Each channel is one speaker.")),
    fileButton(".primary", t("Choose a file"), transcribe),
    status);
  fill(page,
    heading(t("Try it"), t("Turn a recording, or your own voice, into text.")),
    h("div.split", h("div.stack", zone, microphone(readOptions)), options));
}
