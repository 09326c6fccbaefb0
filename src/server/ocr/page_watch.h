#pragma once

#include <chrono>
#include <string_view>

#include "server/common/reply/parts.h"
#include "server/ocr/ocr_request.h"

namespace fovea::server {

/// Tells the client, /metrics and /slots how the reading of one page goes. It belongs to that page's thread.
class PageWatch {
 public:
  PageWatch(Call& call, Slots::SlotTicket& ticket, const OcrRequest& request, int number)
      : call_(call), ticket_(ticket), request_(request), number_(number) {}

  /// They refer to this object.
  documents::PageEvents events();

  /// Of all attempts at the page.
  const TokenCounts& usage() const { return usage_; }

 private:
  using Clock = std::chrono::steady_clock;

  void send_preview(const RgbImage& page);
  void note_progress(const Progress& progress);
  void note_token(int count);
  void count_token(int count);
  void note_attempt(const Completion& answer);

  /// Whether to send progress now. A milestone always goes out.
  bool is_due(bool is_milestone);
  Json progress_event(std::string_view stage, int done) const;

  Call& call_;
  Slots::SlotTicket& ticket_;
  const OcrRequest& request_;
  int number_;
  int prompt_tokens_ = 0;
  TokenCounts usage_;
  Clock::time_point last_event_;
  Clock::time_point last_token_;
};

}  // namespace fovea::server
