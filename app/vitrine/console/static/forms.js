// Sends forms without leaving the page, so that whatever goes wrong, the editor's entries stay where they are.

const SEND_TIMEOUT_MS = 120_000;

export const byId = (id) => document.getElementById(id);
export const all = (selector, within = document) => [...within.querySelectorAll(selector)];

class SignedOut extends Error {}

/** Resolves to `{location}` for a redirect, or to `{answer}`, the page that came back. Throws if it was refused. */
async function post(form, body, signal) {
  const options = { method: "POST", body, signal, headers: { "X-Requested-With": "fetch" } };
  const response = await fetch(form.getAttribute("action"), options);
  if (response.status === 204) return { location: response.headers.get("Location") };
  const answer = new DOMParser().parseFromString(await response.text(), "text/html");
  const key = answer.querySelector("[name=form_key]")?.value;
  if (response.status === 403 && key && key !== body.get("form_key")) {
    // The editor has signed in again, in another tab.
    for (const field of all("[name=form_key]")) field.value = key;
    body.set("form_key", key);
    return post(form, body, signal);
  }
  if (form.id && answer.getElementById(form.id)) return { answer, ok: response.ok };
  const message = answer.getElementById("problem")?.textContent ?? `The gateway answered ${response.status}. Try again.`;
  throw response.status === 401 ? new SignedOut(message) : new Error(message);
}

/** For posts that change nothing, such as previews. A later one aborts an earlier one. */
export function asker(form) {
  let pending;
  return {
    abort: () => pending?.abort(),
    async ask(button) {
      pending?.abort();
      pending = new AbortController();
      const body = new URLSearchParams(new FormData(form, button));
      body.delete("submission");
      const { answer } = await post(form, body, pending.signal);
      if (!answer) throw new Error("This endpoint has been closed. Mend it in another tab, and try again.");
      refresh(answer);
    },
  };
}

/** Takes each data-live part from the answer. One with a data-key holds inputs, and stays while its key does. */
function refresh(answer) {
  const open = all("details[open][id]").map((details) => details.id);
  const focused = document.activeElement;
  for (const fresh of all("[data-live]", answer)) {
    const part = byId(fresh.id);
    if (!part || part === fresh) continue;
    part.classList.toggle("stale", "keep" in fresh.dataset);
    if ("keep" in fresh.dataset || ("key" in fresh.dataset && fresh.dataset.key === part.dataset.key)) continue;
    Object.assign(part.dataset, fresh.dataset);
    part.replaceChildren(...fresh.childNodes);
  }
  for (const fresh of all("[data-dataset]", answer)) byId(fresh.id).hidden = fresh.hidden;
  for (const id of open) byId(id)?.setAttribute("open", "");
  if (!focused.isConnected && focused.name) {
    all("[name]").find(({ name, value }) => name === focused.name && value === focused.value)?.focus();
  }
  byId("failure")?.remove();
  markFault();
}

const faultyField = () => byId("fault") && document.querySelector(`[aria-describedby~="${byId("fault").parentElement.id}"]`);

export function markFault() {
  for (const field of all("[aria-invalid]")) field.removeAttribute("aria-invalid");
  faultyField()?.setAttribute("aria-invalid", "true");
}

/** Brings into view the fault, with the focus in its field, or else whatever the answer marks with `autofocus`. */
export function reveal() {
  const note = byId("fault") ?? document.querySelector("[autofocus][tabindex]");
  note?.closest("details")?.setAttribute("open", "");
  (faultyField() ?? note)?.focus({ preventScroll: true });
  note?.scrollIntoView({ block: "nearest" });
}

/** Says why a post failed, beside its button. */
export function showFailure(error, button) {
  byId("failure")?.remove();
  const note = Object.assign(document.createElement("p"), { id: "failure", className: "note bad", role: "alert" });
  const unreachable = error instanceof TypeError || error.name === "TimeoutError";
  note.textContent = unreachable ? "The gateway cannot be reached. Your entries are still here: try again." : error.message;
  if (error instanceof SignedOut) {
    const href = `${document.querySelector(".brand").href}/sign-in`;
    note.append(" ", Object.assign(document.createElement("a"), { href, target: "_blank", textContent: "Sign in, in a new tab" }));
  }
  button.closest(".savebar, .card").append(note);
  note.scrollIntoView({ block: "nearest" });
}

let sending = false;
export let leaving = false;

/** For posts that change something. The form then gets the event `answered` or `failed`, unless the page is left. */
export async function send(form, button) {
  if (sending || (form.dataset.confirm && !confirm(form.dataset.confirm))) return;
  sending = true;
  const body = new URLSearchParams(new FormData(form, button));
  const entries = all("#editor .columns"); // what is typed there now would be lost when the save succeeds
  for (const part of entries) part.inert = true;
  button.setAttribute("aria-disabled", "true");
  let result;
  try {
    result = await post(form, body, AbortSignal.timeout(SEND_TIMEOUT_MS));
  } catch (error) {
    result = { error };
  }
  if (result.location) {
    leaving = true;
    const samePage = new URL(result.location, location).pathname === location.pathname;
    return samePage ? location.replace(result.location) : location.assign(result.location);
  }
  for (const part of entries) part.inert = false;
  button.removeAttribute("aria-disabled");
  sending = false;
  if (result.error) {
    button.focus();
    form.dispatchEvent(new Event("failed"));
    return showFailure(result.error, button);
  }
  if (result.ok) {
    form.reset();
    form.elements.submission.value = result.answer.getElementById(form.id).elements.submission.value;
  }
  refresh(result.answer);
  form.dispatchEvent(new Event("answered"));
  reveal();
}
