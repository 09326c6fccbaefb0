#include "engine/schedule/prefill.h"

#include <algorithm>
#include <set>
#include <utility>

#include "engine/state/token_keys.h"

namespace fovea {
namespace {

std::set<int> remaining_images(const Job& job) {
  std::set<int> images;
  for (const RowRef& row : std::span(job.prompt.image_rows).subspan(job.sequence.length())) {
    if (row.source != PlannedPrompt::kNoImage) images.insert(row.source);
  }
  return images;
}

std::string key_of(const PlannedPrompt& prompt, int image) {
  return image_key(prompt.images[image], prompt.plans[image]);
}

}  // namespace

std::vector<Share> Session::advance(std::span<Job* const> jobs, Output output) {
  for (;;) {
    std::optional<Scheduler::Hold> hold(std::in_place, engine_.scheduler, jobs, options_.stop);
    const std::vector<Job*> held = hold->jobs();

    // Encoding and callbacks take long, so the pages are not held meanwhile.
    const auto unready = std::ranges::find_if(held, [&](Job* job) { return !missing_images(*job).empty(); });
    if (unready != held.end()) {
      const std::vector<int> images = missing_images(**unready);
      hold.reset();
      encode((*unready)->prompt, images);
      continue;
    }
    if (reading_ && !std::exchange(reading_->has_begun, true)) {
      const int cached = held.front()->sequence.length();
      hold.reset();
      report(cached);
      continue;
    }

    std::vector<Share> shares;
    Job* long_job = nullptr;
    for (Job* job : held) {
      if (output == Output::logits && engine_.batcher.takes(*job)) {
        shares.push_back(share_of(*job));
      } else if (long_job == nullptr) {
        long_job = job;
      }
    }
    if (long_job == nullptr) prefill_.reset();
    engine_.batcher.run(shares);
    if (long_job != nullptr) shares.push_back(run_chunk(*long_job, output));
    return shares;
  }
}

Share Session::run_chunk(Job& job, Output output) {
  if (!prefill_) prefill_.emplace(engine_.prefills, job.prompt.size() - job.sequence.length());
  Share share = share_of(job);
  engine_.run_alone(share, *prefill_, output, options_.stop);
  if (share.end_row == job.prompt.size()) prefill_.reset();
  return share;
}

int Session::read_prompt(Job& job, Output output, const std::function<void(Share&)>& on_pass) {
  reading_ = Reading{job.prompt.size()};
  for (int done = 0; done < reading_->total; report(done)) {
    Share share = std::move(advance(std::array{&job}, output).front());
    done = share.end_row;
    reading_->computed += share.rows();
    on_pass(share);
  }
  const int cached = std::max(0, reading_->total - reading_->computed);
  reading_.reset();
  return cached;
}

void Session::report(int done) {
  report({Progress::Stage::reading_prompt, done, reading_->total, std::max(0, done - reading_->computed)});
}

void Session::report(const Progress& progress) {
  const Backpressure::Callback callback(backpressure);
  if (options_.on_progress) options_.on_progress(progress);
}

std::vector<int> Session::missing_images(const Job& job) const {
  std::vector<int> missing;
  for (const int image : remaining_images(job)) {
    if (!image_rows_.contains(key_of(job.prompt, image))) missing.push_back(image);
  }
  return missing;
}

void Session::encode(const PlannedPrompt& prompt, std::span<const int> images) {
  GenerationOptions options{
      .use_cache = options_.use_cache, .stop = options_.stop, .cache_salt = options_.cache_salt};
  if (reading_) options.on_progress = [this](const Progress& progress) { report(progress); };
  const std::vector<Tensor> rows = engine_.images.encode(prompt, images, options);
  for (std::size_t i = 0; i < images.size(); ++i) image_rows_[key_of(prompt, images[i])] = rows[i];
}

Share Session::share_of(Job& job) const {
  Share share{&job, std::vector<Tensor>(job.prompt.images.size()), job.sequence.length(), job.pass_end};
  for (const int image : remaining_images(job))
    share.images[image] = image_rows_.at(key_of(job.prompt, image));
  return share;
}

}  // namespace fovea
