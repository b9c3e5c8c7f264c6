// The pages that edit an endpoint: the live preview, the state of the save bar, and the YAML's line numbers.

import { all, asker, byId, leaving, markFault, reveal, showFailure } from "./forms.js";

const PAUSE_MS = 200;

export function editor(form) {
  const { ask, abort } = asker(form);
  const [status, save] = [byId("status"), byId("save")];
  let timer;
  let edited = "posted" in form.dataset;

  const isUnsaved = () => edited && status.dataset.changed === "true" && !leaving;

  function settle() {
    const { savable, changed } = status.dataset;
    save.disabled = savable !== "true" || changed !== "true";
    form.removeAttribute("aria-busy");
    numberLines();
  }

  function stopPreview() {
    clearTimeout(timer);
    abort();
  }

  /** Until the next preview arrives, the one on the page is of another draft, and nothing may vouch for this one. */
  function markUnpreviewed(label) {
    Object.assign(status.dataset, { savable: "true", changed: "true" });
    const badge = Object.assign(document.createElement("span"), { className: "badge", textContent: label });
    status.replaceChildren(edited ? "Unsaved changes" : "", badge);
    save.disabled = false;
  }

  async function preview(button) {
    stopPreview();
    try {
      await ask(button);
      settle();
      if (button) (byId("conflict") ?? byId("preview-title")).focus();
      if (document.activeElement.ariaInvalid) byId("fault").scrollIntoView({ block: "nearest" });
    } catch (error) {
      if (error.name === "AbortError") return;
      markUnpreviewed("Not previewed");
      byId("preview").classList.add("stale");
      showFailure(error, save);
    }
  }

  form.addEventListener("input", ({ target }) => {
    if (target.form !== form) return;
    if (target.name === "type") form.elements.which_types.value = "ticked";
    if (target.name === "which_types" && target.value === "all") all("[name=type]").forEach((box) => (box.checked = true));
    stopPreview();
    byId("saved")?.remove();
    form.setAttribute("aria-busy", "true");
    edited ||= !target.name.startsWith("claim:");
    markUnpreviewed("Previewing…");
    numberLines();
    timer = setTimeout(preview, target.matches("textarea, input:not([type])") ? PAUSE_MS : 0);
  });
  form.addEventListener("submit", (event) => {
    if (event.submitter === save) return stopPreview();
    event.preventDefault();
    if (event.submitter?.name === "merge") return preview(event.submitter);
    if (event.submitter?.name !== "include") return preview();
    all("[name=type]").find((box) => box.value === event.submitter.value && !box.checked)?.click();
    byId("preview-title").focus();
  });
  form.addEventListener("answered", settle);
  form.addEventListener("failed", () => form.ariaBusy && markUnpreviewed("Not previewed"));
  form.addEventListener("click", (event) => {
    if (event.target.id === "discard") edited = false;
    if (event.target.getAttribute("href") !== "#fault") return;
    event.preventDefault();
    reveal();
    goToFaultyLine();
  });
  addEventListener("beforeunload", (event) => isUnsaved() && event.preventDefault());
  // Back may bring this page out of the browser's cache, as it was. That is right only if it holds unsaved edits.
  addEventListener("pageshow", ({ persisted }) => persisted && (isUnsaved() ? preview() : location.reload()));
  const scrollNumbers = ({ target }) => target.id === "text" && (byId("line-numbers").scrollTop = target.scrollTop);
  form.addEventListener("scroll", scrollNumbers, { capture: true });
  markFault();
  settle();
}

function numberLines() {
  const text = byId("text");
  if (!text) return;
  const faulty = Number(byId("fault")?.dataset.line);
  const numbers = document.createDocumentFragment();
  text.value.split("\n").forEach((_, index) => {
    numbers.appendChild(document.createElement(index + 1 === faulty ? "mark" : "span")).textContent = index + 1;
  });
  byId("line-numbers").replaceChildren(numbers);
  byId("line-numbers").scrollTop = text.scrollTop;
}

function goToFaultyLine() {
  const [text, mark] = [byId("text"), document.querySelector("#line-numbers mark")];
  if (!mark) return;
  const end = text.value.split("\n").slice(0, Number(mark.textContent)).join("\n").length;
  text.setSelectionRange(end, end);
  text.scrollTop = mark.offsetTop - text.clientHeight / 4;
  text.scrollIntoView({ block: "nearest" });
}
