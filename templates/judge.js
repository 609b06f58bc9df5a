"use strict";
// On top of hit.js. Users' text only ever goes into text nodes.

const GONE = "rankgate judge has stopped. Every earlier grade is saved. To go on, start it again and open the new address.";
let state = null;
let isSending = false;

// A screen reader announces each write, so text that is the same is left alone.
function setText(id, text) {
  if (byId(id).textContent !== text) byId(id).textContent = text;
}

function showProblem(text) {
  setText("problem", text);
  byId("problem").hidden = !text;
}

function showChoices(choices) {
  for (const { key, grade, label } of choices) {
    const button = element("button", "");
    button.append(element("kbd", "", key), " ", Number(key) === grade ? label : `${label} (${grade})`);
    button.addEventListener("click", (event) => clicked(event, key));
    byId("choices").append(button);
  }
}

function showPair(query, shown) {
  byId("pair").hidden = !shown;
  byId("finished").hidden = Boolean(shown);
  if (!shown) return;
  setText("query", query);
  byId("empty").hidden = Boolean(shown.title || Object.keys(shown.fields).length);
  byId("hit").replaceChildren(hitView(shown, { loadRemote: true, titleTag: "h2" }));
  scrollTo(0, 0);
}

function show(next) {
  if (state && next.turn < state.turn) return; // a poll that a key press overtook
  if (!state) showChoices(next.choices);
  if (!state || next.turn !== state.turn || !state.document) showPair(next.query, next.document);
  state = next;
  const { outcome, headline, advice, should_stop: shouldStop } = state.standing;
  byId("standing").className = shouldStop ? `${outcome} stop` : outcome;
  setText("headline", headline);
  setText("advice", advice);
  byId("updating").hidden = !state.is_updating;
  setText("guidelines-text", state.guidelines);
  byId("guidelines").hidden = !state.guidelines;
  const skipped = state.skipped ? `, ${state.skipped} skipped` : "";
  setText("tally", `${state.graded} saved in ${state.file} by ${state.assessor}${skipped}`);
  for (const button of [...byId("choices").children, byId("skip")]) button.disabled = !state.document;
  byId("undo").disabled = !(state.graded || state.skipped);
  document.body.dataset.turn = state.turn;
}

async function act(action) {
  // A press before the next document shows would grade one that no one has seen.
  if (!state || isSending) return;
  isSending = true;
  try {
    const next = await (await fetch("act", { method: "POST", body: JSON.stringify({ turn: state.turn, action }) })).json();
    showProblem(next.problem ?? "");
    show(next);
  } catch {
    showProblem(GONE);
  } finally {
    isSending = false;
  }
}

function clicked(event, action) {
  if (event.detail) event.currentTarget.blur(); // or a space, pressed to scroll, would grade again
  act(action);
}

async function poll() {
  try {
    show(await (await fetch("state")).json());
    if (byId("problem").textContent === GONE) showProblem("");
  } catch {
    showProblem(GONE);
  }
  setTimeout(poll, 300);
}

addEventListener("keydown", (event) => {
  if (!state || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  const key = event.key.toLowerCase();
  const action = { s: "skip", u: "undo" }[key] ?? state.choices.find((choice) => choice.key === key)?.key;
  if (action) {
    event.preventDefault();
    act(action);
  }
});
for (const action of ["skip", "undo"]) byId(action).addEventListener("click", (event) => clicked(event, action));
poll();
