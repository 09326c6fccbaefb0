#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>

#include "server/common/call.h"
#include "server/common/request/structure.h"

namespace fovea::server {

/// A tool that the client runs, as the client knows it.
struct ClientTool {
  enum class Kind : std::uint8_t {
    function,
    custom,  ///< takes free text, which the model writes as the argument `input`
    search,  ///< finds more tools
  };

  Kind kind = Kind::function;
  std::string name;
  std::string group;  ///< its `namespace`, if any
};

/// The Responses API's tools. A model knows only a flat list of functions, so this translates both ways.
class ResponsesTools {
 public:
  /// From `tools`, and from the items of `input` that bring more. Built-in ones are left out, with a notice.
  ResponsesTools(const Field& body, Call& call);

  const ToolList& list() const { return list_; }

  /// The model's name for the tool of an earlier call, which need not be on offer any more.
  std::string model_name(const std::string& name, const std::string& group) const;
  /// The same for one in `tool_choice`, which must be.
  std::string chosen_name(const Field& choice) const;
  const ClientTool& client_tool(const std::string& model_name) const { return by_model_name_.at(model_name); }

 private:
  ToolList list_;
  std::map<std::string, ClientTool> by_model_name_;
  std::map<std::pair<std::string, std::string>, std::string> model_names_;  ///< by group and name
};

inline constexpr const char* kToolSearch = "tool_search";

}  // namespace fovea::server
