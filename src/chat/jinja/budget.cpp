#include "chat/jinja/budget.h"

#include <optional>

#include "base/error.h"
#include "chat/jinja/value.h"

namespace fovea::jinja {
namespace {

constexpr std::size_t kMaxSteps = 5'000'000;

// Work is counted in bytes copied.
constexpr std::size_t kBytesPerStep = 256;
constexpr std::size_t kBytesPerItem = 32;
constexpr std::size_t kBytesPerCopiedValue = 8;
constexpr std::size_t kComparedPerCopied = 32;

thread_local std::optional<std::size_t> spent_bytes;

}  // namespace

RenderBudget::RenderBudget() {
  spent_bytes = 0;
}

RenderBudget::~RenderBudget() {
  spent_bytes.reset();
}

void spend_on_bytes(std::size_t count) {
  if (spent_bytes && (*spent_bytes += count) > kMaxSteps * kBytesPerStep)
    fail("the template takes more than {} steps", kMaxSteps);
}

void spend(std::size_t steps) {
  spend_on_bytes(steps * kBytesPerStep);
}

void spend_on_items(std::size_t count) {
  spend_on_bytes(count * kBytesPerItem);
}

void spend_on(const Value& value) {
  spend(1);
  if (value.is(Value::Type::string)) spend_on_bytes(value.bytes());
  if (value.is(Value::Type::list)) spend_on_bytes(value.as_list().size() * kBytesPerCopiedValue);
  if (value.is(Value::Type::dict)) spend_on_bytes(value.as_dict().size() * kBytesPerCopiedValue);
}

void spend_on_search(std::string_view text, std::string_view needle) {
  if (needle.size() > text.size()) return;
  spend_on_bytes((text.size() - needle.size() + 1) * (1 + needle.size() / kComparedPerCopied));
}

}  // namespace fovea::jinja
