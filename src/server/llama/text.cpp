#include <unordered_map>

#include <utf8proc.h>
#include "server/common/endpoints.h"
#include "server/common/reply/parts.h"
#include "server/common/request/prompt_reader.h"

namespace fovea::server {
namespace {

std::vector<TokenId> tokenize(const Field& body, const Model& model) {
  const bool parse_control = body["parse_special"].flag_or(true);
  bool add_special = body["add_special"].flag_or(false);
  const Field content = body["content"];
  std::vector<TokenId> tokens;
  TextAllowance allowance;
  for (const Field& item : content.is_text() ? std::vector{content} : content.items()) {
    if (item.is_text()) allowance.spend(item.text().size(), item);
    const std::vector<TokenId> more = item.is_text() ? model.tokenize(item.text(), parse_control, add_special)
                                                     : std::vector{read_token(item, model)};
    tokens.insert(tokens.end(), more.begin(), more.end());
    add_special = false;
  }
  return tokens;
}

Json piece_json(TokenId id, const Model& model) {
  const std::string bytes = model.token_bytes(id);
  const auto* start = reinterpret_cast<const utf8proc_uint8_t*>(bytes.data());
  const bool is_utf8 = utf8proc_decompose(start, std::ssize(bytes), nullptr, 0, {}) >= 0;
  return Json::object({{"id", id}, {"piece", is_utf8 ? Json(bytes) : bytes_json(bytes)}});
}

}  // namespace

void post_tokenize(Call& call) {
  const Model& model = call.service.model;
  const Slots::SlotTicket place(call.service.slots);  // it needs no slot, but a long text is work
  const Field body = call.take_body();
  const bool with_pieces = body["with_pieces"].flag_or(false);
  const Gate::Permit permit(call.service.tokenizing, call.exchange.stop());
  Json tokens = Json::array();
  std::unordered_map<TokenId, Json> pieces;
  for (const TokenId id : tokenize(body, model)) {
    if (!pieces.contains(id)) pieces.emplace(id, with_pieces ? piece_json(id, model) : Json(id));
    tokens.push(pieces.at(id));
  }
  call.reply(Json::object({{"tokens", tokens}}));
}

void post_detokenize(Call& call) {
  const Model& model = call.service.model;
  const Field body = call.take_body();
  std::vector<TokenId> tokens;
  for (const Field& id : body["tokens"].items()) tokens.push_back(read_token(id, model));
  call.reply(Json::object({{"content", model.detokenize(tokens)}}));
}

void post_apply_template(Call& call) {
  Service& service = call.service;
  call.only_counts = true;
  std::string text;
  {
    const Slots::SlotTicket place(service.slots);  // it needs no slot, but it may download images
    const NamedPrompt chat = PromptReader(call, call.take_body()).chat();
    blaming_prompt(service.model, chat.prompt, chat.field,
                   [&] { text = service.model.prompt_text(chat.prompt, service.options.media_marker); });
  }
  call.reply(Json::object({{"prompt", text}}));
}

}  // namespace fovea::server
