#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "constraints/reply/argument_reader.h"
#include "constraints/reply/shape.h"

namespace fovea::reply {

/// More of the last call, or with a name the start of a new one.
struct CallNews {
  std::string_view name;
  std::string arguments;  ///< JSON, whatever the model wrote
};

/// The output that can be streamed now, in this order.
struct Pieces {
  std::string reasoning;
  std::string text;
  std::vector<CallNews> calls;
};

/// Parses an answer into reasoning, text and calls as it streams. The result does not depend on token
/// boundaries. Calls are expected as grammar_of(shape) has them, but no input is an error.
class Splitter {
 public:
  /// `shape` must outlive this and the pieces.
  explicit Splitter(const ReplyShape& shape);

  /// Takes the start of the answer that the caller wrote. Of that, only calls come out, with the next pieces.
  void add_assistant_prefix(std::string_view text);

  /// Takes and gives whole UTF-8 characters.
  Pieces push(std::string_view text);

  /// Takes the last text, and gives whatever was held back as a possible marker too.
  Pieces finish(std::string_view text = {});

  /// From now on, what looks like a call is text.
  void rule_out_calls() { may_call_ = false; }
  bool has_reasoned() const { return has_reasoned_; }
  bool is_reasoning() const { return state_ == State::reasoning; }
  bool has_calls() const { return state_ > State::text; }

 private:
  enum class State : std::uint8_t {
    start,
    reasoning,
    after_reasoning,
    text,
    arguments,
    after_arguments,
    between_calls,
    next_head,
    done
  };

  void take(char byte);
  void take_start(char byte);
  void take_reasoning(char byte);
  void take_after_reasoning(char byte);
  void take_text(char byte);
  void take_arguments(char byte);
  void take_between_calls();

  void leave_start();
  /// `held_`, without as much of a code fence as it begins with, if one may stand before a call.
  std::string_view held_head() const;
  /// The head that `held_` could grow into, or null.
  const CallPrefix* possible_head() const;
  void open_call(const CallPrefix& head);
  void release_first(std::string& to);
  void release_all(std::string& to);
  void give(std::string_view bytes, std::string& to);
  void drop_held();

  const ReplyShape& shape_;
  std::vector<CallPrefix> heads_;
  State state_;
  bool may_call_;
  bool has_reasoned_ = false;  ///< the answer has opened reasoning
  Pieces pieces_;

  std::string space_;             ///< white space that a marker may yet follow
  std::string held_;              ///< after it, the start of a possible marker
  std::size_t prefix_bytes_ = 0;  ///< how many bytes of those two the caller wrote
  bool has_words_ = false;        ///< the reasoning is more than white space
  std::size_t backticks_ = 0;     ///< with which the text so far ends
  bool in_code_ = false;          ///< the text has opened a code block, which the next fence closes

  std::size_t count_ = 0;  ///< by state: line breaks met, or bytes to skip
  std::unique_ptr<ArgumentReader> arguments_;
};

}  // namespace fovea::reply
