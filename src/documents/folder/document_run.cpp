#include "documents/folder/document_run.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <new>
#include <utility>

#include "documents/folder/digest.h"

namespace fovea::documents {

std::optional<std::string> failure_of(const Input& input, const std::function<void()>& work) {
  try {
    work();
    return std::nullopt;
  } catch (const Cancelled&) {
    throw;
  } catch (const EngineFailure&) {
    throw;
  } catch (const Error& error) {
    return error.what();
  } catch (const std::bad_alloc&) {
    return fmt::format("{}: out of memory", input.path.string());
  }
}

DocumentRun::DocumentRun(const Run& run, std::size_t input, const std::stop_token& stop)
    : run_(run),
      index_(input),
      input_(run.inputs[input]),
      stop_(stop),
      opened_{.digest = input_.digest(stop)},
      document_(input_.open(run.options.open, stop)) {
  const auto& [model, arithmetic] = run.options.model_identity;
  settings_digest_ = digest_of(arithmetic + model + run.reader.settings());
  layout_1_settings_digest_ = digest_of(model + run.reader.settings());

  opened_.pages = document_->pages();
  opened_.chosen = input_.chosen(run.options.pages, *document_);
  opened_.has_page = std::bind_front(&DocumentRun::has_page, this);
  OpenOptions without_password = run.options.open;
  opened_.needs_password = !std::exchange(without_password.password, "").empty() &&
                           failure_of(input_, [&] { input_.open(without_password, stop); });
}

bool DocumentRun::try_start() {
  output_ = run_.destination.try_open(index_, opened_);
  run_.progress.count(index_, opened_.chosen.size());
  return output_ != nullptr;
}

PageTask DocumentRun::next_task() {
  if (started_ == opened_.chosen.size()) return {};
  return [self = shared_from_this(), number = opened_.chosen[started_++]](
             const ReadPage& read, const std::stop_token& stop) -> Delivery {
    Outcome outcome;
    outcome.failure = failure_of(self->input_, [&] { outcome = self->obtain(number, read, stop); });
    self->run_.progress.end({self->index_, number});
    return [self, number, outcome = std::move(outcome)] { self->deliver(number, outcome); };
  };
}

DocumentRun::Outcome DocumentRun::obtain(int number, const ReadPage& read,
                                         const std::stop_token& stop) const {
  const Journal* journal = output_->journal();
  std::optional<JournalEntry> known;
  if (journal != nullptr && !run_.options.reads_again) known = journal->find(number);
  if (known && known->settings != settings_digest_ && known->settings != layout_1_settings_digest_)
    known.reset();
  if (known && known->file == opened_.digest) return {std::move(known->page), PageOrigin::resumed};

  RenderedPage rendered = document_->page(number, run_.reader.render_side(), stop);
  JournalEntry entry{
      .file = opened_.digest, .pixels = digest_of(rendered.pixels), .settings = settings_digest_};
  const bool is_unchanged = known && known->pixels == entry.pixels;
  if (is_unchanged) {
    entry.settings = known->settings;
    entry.page = std::move(known->page);
  } else {
    rendered.text_layer = document_->text_layer(number, stop);
    entry.page = read(std::move(rendered), run_.progress.follow({index_, number}));
  }
  if (journal != nullptr) journal->save(entry);
  return {std::move(entry.page), is_unchanged ? PageOrigin::resumed : PageOrigin::read};
}

bool DocumentRun::has_page(const JournalEntry& entry) const {
  std::string pixels;
  failure_of(input_, [&] {
    pixels = digest_of(document_->page(entry.page.number, run_.reader.render_side(), stop_).pixels);
  });
  return pixels == entry.pixels;
}

std::string DocumentRun::page_failure(int number, std::string_view cause) const {
  const std::string name = input_.path.string() + ": ";
  if (cause.starts_with(name)) cause.remove_prefix(name.size());
  return fmt::format("{}page {}: {}", name, number, cause);
}

void DocumentRun::deliver(int number, const Outcome& outcome) {
  if (!outcome.failure) {
    output_->add(outcome.page);
    run_.events.on_page(input_, outcome.page, outcome.origin);
  } else if (failed_pages_++ == 0) {
    first_failure_ = page_failure(number, *outcome.failure);
  }
  if (number == opened_.chosen.back()) finish();
}

/// Whatever their settings, so that one page can be read again in another way.
void DocumentRun::add_pages_of_earlier_runs() {
  const Journal* journal = output_->journal();
  for (int number = 1; journal != nullptr && number <= document_->pages(); ++number) {
    if (std::ranges::binary_search(opened_.chosen, number)) continue;
    std::optional<JournalEntry> entry = journal->find(number);
    if (entry && entry->file != opened_.digest && has_page(*entry)) {
      entry->file = opened_.digest;
      journal->save(*entry);
    }
    if (entry && entry->file == opened_.digest) output_->add(entry->page);
  }
}

void DocumentRun::finish() {
  std::string message = first_failure_;
  const auto add = [&](const std::string& part) {
    if (!part.empty()) message += (message.empty() ? "" : "; ") + part;
  };
  if (failed_pages_ > 1) add(fmt::format("{} of {} pages failed", failed_pages_, opened_.chosen.size()));
  const auto publish = [&] {
    add_pages_of_earlier_runs();
    add(output_->finish(failed_pages_ == 0));
  };
  add(failure_of(input_, publish).value_or(""));
  for (const std::string& note : output_->notes()) run_.events.on_note(input_, note);
  output_.reset();  // and with it the lock
  if (!message.empty()) run_.events.on_failure(input_, message);
}

}  // namespace fovea::documents
