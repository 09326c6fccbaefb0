// Starts the page, and shows the view that the address names: #chat, #chat/ID or #documents.

import { attach, inspectAgain } from "./chat/attachments.js";
import { openChat, startChat } from "./chat/view.js";
import { connect } from "./connect.js";
import { openDocuments, startDocuments } from "./documents/view.js";
import { byId } from "./dom.js";
import { onOfferedFiles } from "./files.js";
import { warn } from "./notices.js";
import { showDefaultTemperature, startSettingsDialog } from "./settings-dialog.js";

/** @param {import("./connect.js").Model} model */
function followAddress(model) {
  const [wanted, id] = location.hash.slice(1).split("/");
  const views = ["chat", "documents"];
  const usual = model.isDocumentModel ? "documents" : "chat";
  const view = views.includes(wanted) ? wanted : usual;
  for (const name of views) {
    byId(name, HTMLElement).hidden = name !== view;
    byId(`${name}-link`, HTMLElement).setAttribute("aria-current", name === view ? "page" : "false");
  }
  if (view === "chat") openChat(id);
}

async function main() {
  startSettingsDialog(inspectAgain);
  const model = await connect();
  byId("model-name", HTMLElement).textContent = model.name;
  byId("views", HTMLElement).hidden = false;
  showDefaultTemperature(model.temperature);
  startChat(model);
  startDocuments(model);
  onOfferedFiles((files) => {
    if (!model.readsImages) warn(`${model.name} reads only text, so it cannot take files.`);
    else if (byId("chat", HTMLElement).hidden) openDocuments(files);
    else attach(files);
  });
  addEventListener("hashchange", () => followAddress(model));
  followAddress(model);
}

main();
