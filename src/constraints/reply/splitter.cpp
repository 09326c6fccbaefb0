#include "constraints/reply/splitter.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "base/strings.h"

namespace fovea::reply {
namespace {

bool is_blank_byte(char byte) {
  return kWhiteSpace.find(byte) != std::string_view::npos;
}

/// Then only the first byte of the arguments tells a name from the start of a longer one.
bool ends_name_with_brace(const CallSyntax& syntax) {
  return syntax.after_name.front().size() == 0;
}

std::size_t size_of(const CallSyntax::Gap& gap) {
  std::size_t size = (gap.size() - 1) * kCallIdSize;
  for (const PromptText& text : gap) size += text.size();
  return size;
}

}  // namespace

Splitter::Splitter(const ReplyShape& shape)
    : shape_(shape), heads_(heads_of(shape)), state_(State::text), may_call_(!heads_.empty()) {
  if (shape.reasoning == Reasoning::may_open) state_ = State::start;
  if (shape.reasoning == Reasoning::is_open) state_ = State::reasoning;
  if (!ends_name_with_brace(shape.syntax)) return;
  for (CallPrefix& head : heads_) head.text += '{';
  std::ranges::sort(heads_, {}, &CallPrefix::text);
}

void Splitter::add_assistant_prefix(std::string_view text) {
  for (const char byte : text) take(byte);
  pieces_.reasoning.clear();
  pieces_.text.clear();
  const bool is_copied = state_ == State::reasoning && !shape_.separates_reasoning;
  prefix_bytes_ = is_copied ? 0 : space_.size() + held_.size();
}

Pieces Splitter::push(std::string_view text) {
  for (const char byte : text) take(byte);
  return std::exchange(pieces_, {});
}

Pieces Splitter::finish(std::string_view text) {
  for (const char byte : text) take(byte);
  if (state_ == State::start && shape_.must_call) drop_held();
  if (state_ == State::start) leave_start();
  if (state_ == State::reasoning && shape_.separates_reasoning && !held_.empty())
    release_all(pieces_.reasoning);
  if (state_ == State::text) {
    // A call that was cut off before its name has nothing to show.
    const bool is_call = may_call_ && !shape_.syntax.is_bare() && held_.starts_with(shape_.syntax.marker());
    if (!is_call && !shape_.must_call) release_all(pieces_.text);
  }
  drop_held();
  return std::exchange(pieces_, {});
}

void Splitter::take(char byte) {
  switch (state_) {
    case State::start:
      return take_start(byte);
    case State::reasoning:
      return take_reasoning(byte);
    case State::after_reasoning:
      return take_after_reasoning(byte);
    case State::text:
      return take_text(byte);
    case State::arguments:
      return take_arguments(byte);
    case State::after_arguments:
      if (is_blank_byte(byte) && may_pad_closing(shape_.syntax)) return;
      state_ = State::between_calls;
      [[fallthrough]];
    case State::between_calls:
      return take_between_calls();
    case State::next_head:
      held_ += byte;
      if (const CallPrefix* head = possible_head(); head == nullptr) {
        state_ = State::done;
      } else if (head->text == held_) {
        open_call(*head);
      }
      return;
    case State::done:
      return;
  }
}

void Splitter::take_start(char byte) {
  (held_.empty() && shape_.has_free_text() && is_blank_byte(byte) ? space_ : held_) += byte;
  if (!shape_.markers.open.starts_with(held_)) return leave_start();
  if (held_ != shape_.markers.open) return;
  if (!shape_.separates_reasoning) release_all(pieces_.text);
  drop_held();
  has_reasoned_ = true;
  state_ = State::reasoning;
}

void Splitter::leave_start() {
  state_ = State::text;
  const std::string bytes = std::exchange(space_, {}) + std::exchange(held_, {});
  for (const char byte : bytes) take(byte);
}

void Splitter::take_reasoning(char byte) {
  if (!shape_.separates_reasoning) pieces_.text += byte;
  held_ += byte;
  while (!shape_.markers.close.starts_with(held_)) {
    has_words_ = has_words_ || !is_blank_byte(held_.front());
    if (has_words_ && shape_.separates_reasoning) {
      release_first(pieces_.reasoning);
    } else {
      held_.erase(0, 1);
    }
  }
  if (held_ != shape_.markers.close) return;
  drop_held();
  state_ = State::after_reasoning;
}

void Splitter::take_after_reasoning(char byte) {
  // A grammar's text may itself begin with white space.
  const bool is_gap =
      shape_.has_free_text() ? is_blank_byte(byte) : byte == '\n' && count_++ < kMostBreaksAfterReasoning;
  if (is_gap) {
    if (!shape_.separates_reasoning) pieces_.text += byte;
    return;
  }
  state_ = State::text;
  take_text(byte);
}

void Splitter::take_text(char byte) {
  held_ += byte;
  while (may_call_ && !held_.empty()) {
    if (const CallPrefix* head = possible_head()) {
      if (head->text == held_head()) open_call(*head);
      return;
    }
    // Beside a grammar, calls stand only at the start.
    if (shape_.text && !shape_.must_call) rule_out_calls();
    backticks_ = held_.front() == '`' ? backticks_ + 1 : 0;
    if (backticks_ == kFence.size()) in_code_ = !in_code_;
    release_first(pieces_.text);
  }
  if (!may_call_) release_all(pieces_.text);
}

std::string_view Splitter::held_head() const {
  const std::string_view held = held_;
  if (!shape_.syntax.is_bare() || !shape_.has_free_text() || in_code_) return held;
  for (const std::string_view fence : {"```json\n", "```\n"}) {
    if (fence.starts_with(held)) return {};
    if (held.starts_with(fence)) return held.substr(fence.size());
  }
  return held;
}

const CallPrefix* Splitter::possible_head() const {
  const std::string_view start = held_head();
  const auto head = std::ranges::lower_bound(heads_, start, std::less<>(), &CallPrefix::text);
  return head != heads_.end() && head->text.starts_with(start) ? &*head : nullptr;
}

void Splitter::open_call(const CallPrefix& head) {
  drop_held();
  pieces_.calls.push_back({shape_.tools[head.tool].name});
  state_ = State::arguments;
  arguments_ = argument_reader(shape_.syntax.notation, shape_.tools[head.tool]);
  if (ends_name_with_brace(shape_.syntax)) take_arguments('{');
}

void Splitter::take_arguments(char byte) {
  std::string json;
  if (arguments_->take(byte, json)) {
    state_ = State::after_arguments;
    count_ = size_of(shape_.syntax.between);
  }
  if (json.empty()) return;
  if (pieces_.calls.empty()) pieces_.calls.emplace_back();
  pieces_.calls.back().arguments += json;
}

/// If these bytes are the closing instead, no name follows them.
void Splitter::take_between_calls() {
  if (--count_ > 0) return;
  held_ = shape_.syntax.opening.str();
  state_ = State::next_head;
}

void Splitter::release_first(std::string& to) {
  if (is_blank_byte(held_.front())) {
    space_ += held_.front();
  } else {
    give(space_, to);
    space_.clear();
    give(std::string_view(held_).substr(0, 1), to);
  }
  held_.erase(0, 1);
}

void Splitter::release_all(std::string& to) {
  give(space_, to);
  give(held_, to);
  space_.clear();
  held_.clear();
}

void Splitter::give(std::string_view bytes, std::string& to) {
  const std::size_t skipped = std::min(prefix_bytes_, bytes.size());
  prefix_bytes_ -= skipped;
  to += bytes.substr(skipped);
}

void Splitter::drop_held() {
  space_.clear();
  held_.clear();
  prefix_bytes_ = 0;
}

}  // namespace fovea::reply
