#include "server/http/body_budget.h"

#include <utility>

#include "server/api_error.h"

namespace fovea::server {
namespace {

/// A running request may always use 1/16 of the budget, so that others' uploads cannot end it.
constexpr std::size_t kAssuredParts = 16;

}  // namespace

BodyBudget::Share::~Share() {
  const std::lock_guard lock(budget_.mutex_);
  budget_.used_ -= bytes_;
}

void BodyBudget::Share::hold(std::size_t bytes) {
  const std::lock_guard lock(budget_.mutex_);
  bytes_ += bytes;
  budget_.used_ += bytes;
  if (budget_.used_ <= budget_.limit_) return;
  budget_.used_ -= bytes_;
  if (std::exchange(bytes_, 0) > budget_.limit_)
    throw ApiError(413, "the request and its files take more bytes than --max-total-body-size allows");
  throw ApiError(429, "the server holds as many bytes of requests as --max-total-body-size allows");
}

bool BodyBudget::Share::keep(std::size_t bytes) {
  const std::lock_guard lock(budget_.mutex_);
  bytes_ += bytes;
  budget_.used_ += bytes;
  return budget_.used_ <= budget_.limit_ || bytes_ <= budget_.limit_ / kAssuredParts;
}

}  // namespace fovea::server
