// Starts the page, and shows the view that the address names: #chat, #chat/ID or #documents.

import { attach, inspectAgain } from "./chat/attachments.js";
import { openChat, showChatModel, startChat } from "./chat/view.js";
import { connect } from "./connect.js";
import { openDocuments, showDocumentsModel, startDocuments } from "./documents/view.js";
import { byId } from "./dom.js";
import { onOfferedFiles } from "./files.js";
import { modelOf, showPicker, startModels } from "./models.js";
import { warn } from "./notices.js";
import { showDefaultTemperature, startSettingsDialog } from "./settings-dialog.js";

function followAddress() {
  const [wanted, id] = location.hash.slice(1).split("/");
  const views = /** @type {const} */ (["chat", "documents"]);
  const usual = modelOf("chat").isDocumentModel ? "documents" : "chat";
  const view = views.find((name) => name === wanted) ?? usual;
  for (const name of views) {
    byId(name, HTMLElement).hidden = name !== view;
    byId(`${name}-link`, HTMLElement).setAttribute("aria-current", name === view ? "page" : "false");
  }
  showPicker(view);
  if (view === "chat") openChat(id);
}

async function main() {
  startSettingsDialog(inspectAgain);
  const server = await connect();
  byId("views", HTMLElement).hidden = false;
  showDefaultTemperature(server.temperature);
  startModels(server, { chat: showChatModel, documents: showDocumentsModel });
  startChat();
  startDocuments();
  onOfferedFiles((files) => {
    const view = byId("chat", HTMLElement).hidden ? "documents" : "chat";
    const model = modelOf(view);
    if (!model.readsImages) warn(`${model.name} reads only text, so it cannot take files.`);
    else if (view === "documents") openDocuments(files);
    else attach(files);
  });
  addEventListener("hashchange", followAddress);
  followAddress();
}

main();
