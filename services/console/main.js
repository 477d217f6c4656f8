// Signing in, the bar, and which page an address shows.
import { leavePage, may, session, signIn, signOut } from "./api.js";
import { attempt, button, card, field, fill, h } from "./dom.js";
import { jobPage } from "./job.js";
import { jobsPage } from "./jobs.js";
import { language, switchLanguage, t } from "./language.js";
import { allQueuesPage, queuePage } from "./queues.js";
import { hotwordsPage, languageModelsPage } from "./resources.js";
import { tryPage } from "./try.js";

const view = document.getElementById("view");

/** [name in the address, label, page]. A page gets its element and what follows the name: #jobs/ID. */
function sections() {
  if (!session.who) return [];
  if (session.who.admin) return [["queues", t("Queues"), (to, name) => (name ? queuePage : allQueuesPage)(to, name)]];
  return [
    may("submit") && ["try", t("Try it"), tryPage],
    ["jobs", t("Jobs"), (to, id) => (id ? jobPage : jobsPage)(to, id)],
    ["queue", t("Queue"), (to) => queuePage(to)],
    ["hotwords", t("Hotwords"), hotwordsPage],
    ["models", t("Language models"), languageModelsPage],
  ].filter(Boolean);
}

function signInPage(page) {
  const key = h("input", { type: "password", required: true, autocomplete: "current-password", placeholder: "vxl_…" });
  const onsubmit = async (event) => {
    event.preventDefault();
    await signIn(key.value.trim());
    await show();
  };
  fill(page, h("form.sign-in", { onsubmit }, card(null,
    h("h1", t("Sign in")),
    field(t("API key"), key, t("A business's key shows its own jobs and lists. The admin key shows every queue.")),
    h("button.primary", t("Sign in")),
    h("p.quiet", t("No key yet? On the server, run"), " ", h("code", "voxlane business add NAME")))));
  key.focus();
}

function drawBar(current) {
  const link = ([name, label]) => h("a", { href: `#${name}`, "aria-current": name === current && "page", "data-key": name }, label);
  const translate = () => (switchLanguage(), show());
  fill(document.getElementById("bar"),
    h("a.brand", { href: "#" }, h("img", { src: "console/icon.svg", alt: "", width: 26, height: 26 }), "voxlane"),
    h("nav", sections().map(link)),
    h("div.row.account",
      session.who && h("span.who", session.who.admin ? t("Administrator") : session.who.business),
      button(".plain", language === "zh" ? "English" : "中文", translate, { "data-key": "language" }),
      session.who && button(".plain", t("Sign out"), () => (history.pushState(null, "", "#"), signOut()))));
}

async function show() {
  leavePage();
  const [wanted, subject = ""] = location.hash.slice(1).split("/");
  const [name, label, draw] = sections().find(([each]) => each === wanted) ?? sections()[0] ?? ["", t("Sign in"), signInPage];
  document.documentElement.lang = language === "zh" ? "zh-CN" : "en";
  document.title = `${label} · voxlane`;
  drawBar(name);
  const page = h("div.page"); // a page that was left can then write only to an element that is gone
  fill(view, page);
  try {
    await draw(page, name === wanted ? decodeURIComponent(subject) : "");
  } catch (error) {
    fill(page, h("p.fault", { role: "alert" }, error.message), button("", t("Try again"), show));
  }
}

addEventListener("hashchange", () => (show(), view.focus({ preventScroll: true }), scrollTo(0, 0)));
addEventListener("signedout", show);
// A file that misses the drop zone would otherwise replace the console.
for (const name of ["dragover", "drop"]) addEventListener(name, (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
if (session.key) await attempt(() => signIn(session.key));
show();
