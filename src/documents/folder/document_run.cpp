#include "documents/folder/document_run.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <utility>

#include "documents/folder/disk.h"
#include "documents/layer/layer_reading.h"

namespace fovea::documents {

DocumentRun::DocumentRun(const JobContext& job, std::size_t input, const std::stop_token& stop)
    : job_(job),
      index_(input),
      input_(job.inputs[input]),
      stop_(stop),
      opened_{.digest = input_digest(input_, stop)},
      document_(open_input(input_, job.options.open, stop)) {
  opened_.document = &document_;
  opened_.stop = stop;
  opened_.pages = document_.pages();
  opened_.chosen = chosen_pages(input_, job.options.pages, document_);
  opened_.has_page = std::bind_front(&DocumentRun::has_page, this);
  OpenOptions without_password = job.options.open;
  opened_.needs_password = !std::exchange(without_password.password, "").empty() &&
                           failure_of(input_, [&] { open_input(input_, without_password, stop); });
}

bool DocumentRun::try_start() {
  output_ = job_.destination.try_open(index_, opened_);
  job_.progress.count(index_, opened_.chosen.size());
  return output_ != nullptr;
}

PageTask DocumentRun::next_task() {
  if (started_ == opened_.chosen.size()) return {};
  return [self = shared_from_this(), number = opened_.chosen[started_++]](
             const ReadPage& read, const std::stop_token& stop) -> Delivery {
    PageOutcome outcome;
    outcome.failure = failure_of(self->input_, [&] { outcome = self->obtain(number, read, stop); });
    self->job_.progress.end({self->index_, number});
    return [self, number, outcome = std::move(outcome)] { self->deliver(number, outcome); };
  };
}

DocumentRun::PageOutcome DocumentRun::obtain(int number, const ReadPage& read,
                                             const std::stop_token& stop) const {
  const Journal* journal = output_->journal();
  std::optional<JournalEntry> known;
  if (journal != nullptr && !job_.options.overwrites) known = journal->find(number);
  if (known && std::ranges::count(settings_for(known->page), known->settings) == 0) known.reset();
  if (known && known->file == opened_.digest) return {std::move(known->page), PageOrigin::resumed};

  RenderedPage rendered = job_.reader.render(document_, number, stop);
  JournalEntry entry{.file = opened_.digest, .pixels = journal != nullptr ? digest_of(rendered.pixels) : ""};
  const bool is_unchanged = known && known->pixels == entry.pixels;
  if (is_unchanged) {
    entry.settings = known->settings;
    entry.page = std::move(known->page);
  } else {
    entry.page = read(std::move(rendered), job_.progress.follow({index_, number}));
    if (journal != nullptr) entry.settings = settings_for(entry.page).front();
  }
  if (journal != nullptr) journal->save(entry);
  return {std::move(entry.page), is_unchanged ? PageOrigin::resumed : PageOrigin::read};
}

std::vector<std::string> DocumentRun::settings_for(const Page& page) const {
  const std::string settings = job_.reader.settings();
  if (job_.reader.uses_text_layer() && page.attempts == 0) return {digest_of(settings)};
  const auto& [model, arithmetic] = job_.model.get();
  return {digest_of(arithmetic + model + settings), digest_of(model + settings)};
}

bool DocumentRun::has_page(const JournalEntry& entry) const {
  const auto has_pixels = [&](int side) {
    std::string pixels;
    failure_of(input_, [&] { pixels = digest_of(document_.page(entry.page.number, side, stop_).pixels); });
    return pixels == entry.pixels;
  };
  // The entry may be of either reading. One that no model has seen is not worth loading a model for.
  if (!job_.reader.uses_text_layer()) return has_pixels(job_.reader.render_side()) || has_pixels(kLayerSide);
  return has_pixels(kLayerSide) || (entry.page.attempts > 0 && has_pixels(job_.reader.render_side()));
}

Error DocumentRun::page_failure(int number, const Error& error) const {
  const std::string name = input_.path.string() + ": ";
  std::string cause = error.cause();
  if (cause.starts_with(name)) cause.erase(0, name.size());
  return Error(fmt::format("{}page {}: {}", name, number, cause), error.remedies());
}

void DocumentRun::deliver(int number, const PageOutcome& outcome) {
  if (!outcome.failure) {
    output_->add(outcome.page);
    if (job_.events.on_page) job_.events.on_page(index_, outcome.page, outcome.origin);
  } else if (failed_pages_++ == 0) {
    first_failure_ = page_failure(number, *outcome.failure);
  }
  if (number == opened_.chosen.back()) finish();
}

/// Adds them whatever their settings were, so that a single page can be read again with other settings.
void DocumentRun::add_pages_of_earlier_runs() {
  const Journal* journal = output_->journal();
  for (int number = 1; journal != nullptr && number <= document_.pages(); ++number) {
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
  // A document reports one error, so all that went wrong is joined.
  std::optional<Error> failure = first_failure_;
  const auto add = [&](const Error& more) {
    failure = failure ? Error(failure->cause() + "; " + more.cause(),
                              more.remedies().empty() ? failure->remedies() : more.remedies())
                      : more;
  };
  if (failed_pages_ > 1)
    add(Error(fmt::format("{} of {} pages failed", failed_pages_, opened_.chosen.size())));
  const auto publish = [&] {
    add_pages_of_earlier_runs();
    if (const std::string remark = output_->finish(failed_pages_ == 0); !remark.empty()) add(Error(remark));
  };
  if (const std::optional<Error> error = failure_of(input_, publish)) add(*error);
  for (const std::string& note : output_->notes()) {
    if (job_.events.on_note) job_.events.on_note(index_, note);
  }
  output_.reset();  // releases the lock
  if (failure && job_.events.on_failure) job_.events.on_failure(index_, *failure);
}

}  // namespace fovea::documents
