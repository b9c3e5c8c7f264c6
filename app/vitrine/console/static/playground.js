// The playground: runs a tool in place, and remembers its fields, in this tab, between tools and on Back.

import { all, asker, byId, markFault, reveal, showFailure } from "./forms.js";

export function playground(form) {
  const { ask } = asker(form);
  const fields = all("[data-memory]", form);
  const slot = (key) => `${location.pathname} ${key}`;
  const remember = () => fields.forEach((field) => sessionStorage.setItem(slot(field.dataset.memory), field.value));

  if ("filled" in form.dataset) {
    remember();
    history.replaceState(null, "", form.getAttribute("action")); // so that Back keeps later edits
  } else {
    for (const field of fields) {
      field.value = sessionStorage.getItem(slot(field.dataset.memory)) ?? field.value;
      if (field.selectedIndex === -1) field.selectedIndex = 0; // the endpoint no longer offers that choice
    }
  }
  markFault();
  showOutcome();

  form.addEventListener("input", () => {
    remember();
    byId("next-page")?.remove(); // it was the next page of another call
  });
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    byId("size").textContent = "Running…";
    try {
      await ask(event.submitter);
    } catch (error) {
      if (error.name === "AbortError") return;
      byId("size").textContent = "";
      return showFailure(error, byId("run"));
    }
    if (byId("answer").dataset.job) sessionStorage.setItem(slot("jobs:job_id"), byId("answer").dataset.job);
    showOutcome();
    if (event.submitter?.id === "next-page") (byId("next-page") ?? byId("answer").querySelector("pre")).focus();
  });
  form.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
  });
}

/** On a narrow screen the answer is below the form. */
function showOutcome() {
  if (byId("fault")) return reveal();
  const answer = byId("answer").querySelector("pre");
  if (answer?.getBoundingClientRect().top > innerHeight * 0.8) answer.closest(".card").scrollIntoView();
}
