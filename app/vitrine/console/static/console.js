// Every page works without scripts. They add the live preview, sending in place, the sign-in link, copying and local times.

import { editor } from "./editor.js";
import { all, byId, send } from "./forms.js";
import { playground } from "./playground.js";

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

function showLocalTimes() {
  for (const time of all("time")) {
    const year = time.dataset.style === "full" ? "numeric" : undefined;
    const format = { year, month: "short", day: "numeric", hour: "2-digit", minute: "2-digit" };
    time.textContent = new Date(time.dateTime).toLocaleString(undefined, format);
  }
}

if (byId("editor")) editor(byId("editor"));
if (byId("playground")) playground(byId("playground"));
if (byId("sign-in")) {
  signIn(byId("sign-in"));
  addEventListener("hashchange", () => signIn(byId("sign-in")));
}
byId("sign-out")?.addEventListener("submit", () => sessionStorage.clear());
addEventListener("click", ({ target }) => target.dataset.copy && copy(target));
// The second half of a double click may come after the answer to the first, and would then confirm a preview unread.
addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("button")?.form?.elements.submission) event.preventDefault();
});
addEventListener("submit", (event) => {
  if (event.defaultPrevented || !event.target.elements.submission || event.target.id === "resend") return;
  event.preventDefault();
  send(event.target, event.submitter);
});
// A notice such as "Saved" is for this visit only, and so is a new token's secret.
if (document.querySelector("[data-notice]")) history.replaceState(null, "", location.pathname);
if (!byId("editor") && !byId("playground")) addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
addEventListener("answered", showLocalTimes, { capture: true });
showLocalTimes();
