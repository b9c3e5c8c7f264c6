// Every page works without this script. It adds the live preview, the sign-in link, copying and local times.

const PAUSE_MS = 200;
const byId = (id) => document.getElementById(id);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];

/** Posts a form, and resolves to the page that answers. A later post aborts an earlier one. */
function poster(form) {
  let pending;
  return {
    abort: () => pending?.abort(),
    async post(button) {
      pending?.abort();
      pending = new AbortController();
      const body = new URLSearchParams(new FormData(form, button));
      const response = await fetch(form.getAttribute("action"), { method: "POST", body, signal: pending.signal });
      const answer = new DOMParser().parseFromString(await response.text(), "text/html");
      if (answer.getElementById(form.id)) return answer;
      if (answer.getElementById("sign-in")) throw new Error("You are signed out. Sign in again in another tab.");
      throw new Error(answer.querySelector("[role=alert]")?.textContent ?? `The gateway answered ${response.status}.`);
    },
  };
}

/** Takes each data-live part from the answer. One with a data-key holds inputs, and stays while its key does. */
function refresh(answer, forced = "[data-live]:not([data-key])") {
  const open = all("details[open][id]").map((details) => details.id);
  for (const fresh of all("[data-live]", answer)) {
    const part = byId(fresh.id);
    if (!part || part === fresh) continue;
    part.classList.toggle("stale", "keep" in fresh.dataset);
    if ("keep" in fresh.dataset || (!fresh.matches(forced) && fresh.dataset.key === part.dataset.key)) continue;
    Object.assign(part.dataset, fresh.dataset);
    part.replaceChildren(...fresh.childNodes);
  }
  for (const fresh of all("[data-dataset]", answer)) byId(fresh.id).hidden = fresh.hidden;
  for (const id of open) byId(id)?.setAttribute("open", "");
}

function report(error, where) {
  if (error.name !== "AbortError") where.textContent = error instanceof TypeError ? "The gateway cannot be reached." : error.message;
}

function editor(form) {
  const { post, abort } = poster(form);
  const [status, save] = [byId("status"), byId("save")];
  let timer;
  let edited = false;
  let unsaved = false;

  function settle() {
    const { savable, changed } = status.dataset;
    save.disabled = savable !== "true" || changed !== "true";
    unsaved = edited && changed === "true";
    byId("fault")?.closest(".field")?.querySelector("textarea")?.setAttribute("aria-invalid", "true");
  }

  async function preview(button) {
    clearTimeout(timer);
    form.setAttribute("aria-busy", "true");
    try {
      const answer = await post(button);
      const including = button?.name === "include";
      edited ||= including;
      all("[aria-invalid]").forEach((field) => field.removeAttribute("aria-invalid"));
      refresh(answer, including ? "[data-filter], [data-live]:not([data-key])" : undefined);
      if (including) byId("preview-title").focus();
      settle();
    } catch (error) {
      report(error, status);
      if (error.name === "AbortError") return;
    }
    form.removeAttribute("aria-busy");
  }

  form.addEventListener("input", ({ target }) => {
    if (target.form !== form) return;
    if (target.name === "type") form.elements.which_types.value = "ticked";
    if (target.name === "which_types" && target.value === "all") all("[name=type]").forEach((box) => (box.checked = true));
    byId("saved")?.remove();
    abort();
    clearTimeout(timer);
    form.setAttribute("aria-busy", "true");
    save.disabled = false;
    edited ||= !target.name.startsWith("claim:");
    unsaved = edited;
    timer = setTimeout(preview, target.matches("textarea, input:not([type])") ? PAUSE_MS : 0);
  });
  form.addEventListener("submit", (event) => {
    if (event.submitter !== save) {
      event.preventDefault();
      return preview(event.submitter);
    }
    clearTimeout(timer);
    abort();
    unsaved = false;
  });
  byId("discard")?.addEventListener("click", () => (unsaved = false));
  addEventListener("beforeunload", (event) => unsaved && event.preventDefault());
  settle();
}

function playground(form) {
  const { post } = poster(form);
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    byId("size").textContent = "Running…";
    post().then(refresh, (error) => report(error, byId("size")));
  });
  form.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
  });
}

/** The link that `vitrine serve` prints has the token in its fragment, which no server or log is sent. */
function signIn(form) {
  const token = location.hash.match(/^#token=(.+)/)?.[1];
  if (!token) return;
  history.replaceState(null, "", location.pathname + location.search);
  form.elements.token.value = token;
  form.submit();
}

async function copy(button) {
  const text = byId(button.dataset.copy);
  getSelection().selectAllChildren(text);
  // Only secure origins have a clipboard.
  const copied = await navigator.clipboard?.writeText(text.textContent).then(() => true, () => false);
  button.textContent = copied ? "Copied" : "Press Ctrl+C";
  setTimeout(() => (button.textContent = "Copy"), 2000);
}

if (byId("editor")) editor(byId("editor"));
if (byId("playground")) playground(byId("playground"));
if (byId("sign-in")) {
  signIn(byId("sign-in"));
  addEventListener("hashchange", () => signIn(byId("sign-in")));
}
for (const button of all("[data-copy]")) button.addEventListener("click", () => copy(button));
for (const form of all("[data-confirm]")) {
  form.addEventListener("submit", (event) => confirm(form.dataset.confirm) || event.preventDefault());
}
for (const time of all("time")) {
  const year = time.dataset.style === "full" ? "numeric" : undefined;
  const format = { year, month: "short", day: "numeric", hour: "2-digit", minute: "2-digit" };
  time.textContent = new Date(time.dateTime).toLocaleString(undefined, format);
}
