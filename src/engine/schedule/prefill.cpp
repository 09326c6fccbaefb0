#include "engine/schedule/prefill.h"

#include <algorithm>
#include <set>
#include <utility>

namespace fovea {
namespace {

std::set<int> uncomputed_images(const ScheduledSequence& sequence) {
  std::set<int> images;
  for (const RowRef& embedding : std::span(sequence.prompt.image_refs).subspan(sequence.state.length())) {
    if (embedding.source != PlannedPrompt::kNoImage) images.insert(embedding.source);
  }
  return images;
}

std::string key_of(const PlannedPrompt& prompt, int image) {
  return image_key(prompt.images[image], prompt.image_plans[image]);
}

}  // namespace

int Prefill::run(ScheduledSequence& sequence, Output output,
                 const std::function<void(BatchEntry&)>& on_chunk) {
  progress_ = PromptProgress{sequence.prompt.size()};
  for (int done = 0; done < progress_->total;) {
    Scheduler::Reservation reservation(engine_.scheduler, std::array{&sequence}, options_.stop);
    std::vector<BatchEntry> entries = step(reservation, output);
    reservation.release();
    for (BatchEntry& chunk : entries) {
      done = chunk.end_token;
      progress_->computed += chunk.tokens();
      on_chunk(chunk);
      report(done);
    }
  }
  const int cached = std::max(0, progress_->total - progress_->computed);
  progress_.reset();
  return cached;
}

std::vector<BatchEntry> Prefill::step(Scheduler::Reservation& reservation, Output output) {
  // Encoding and callbacks may take long, so the sequences can be preempted meanwhile.
  for (ScheduledSequence* sequence : reservation.sequences()) {
    const std::vector<int> images = missing_images(*sequence);
    if (images.empty()) continue;
    reservation.release();
    encode(sequence->prompt, images);
    return {};
  }
  if (progress_ && !std::exchange(progress_->has_begun, true)) {
    const int cached = reservation.sequences().front()->state.length();
    reservation.release();
    report(cached);
    return {};
  }

  std::vector<BatchEntry> entries;
  ScheduledSequence* long_prefill = nullptr;
  for (ScheduledSequence* sequence : reservation.sequences()) {
    if (output == Output::logits && engine_.batcher.accepts(*sequence)) {
      entries.push_back(entry_for(*sequence));
    } else if (long_prefill == nullptr) {
      long_prefill = sequence;
    }
  }
  if (long_prefill == nullptr) ticket_.reset();
  engine_.batcher.run(entries);
  if (long_prefill == nullptr) return entries;
  if (auto chunk = run_long_chunk(reservation, *long_prefill, output)) entries.push_back(std::move(*chunk));
  return entries;
}

std::optional<BatchEntry> Prefill::run_long_chunk(Scheduler::Reservation& reservation,
                                                  ScheduledSequence& sequence, Output output) {
  if (!ticket_) ticket_.emplace(engine_.long_prefills, sequence.uncomputed_tokens());
  reservation.release();  // so that it can be preempted while it waits
  std::optional<ChunkQueue::Turn> chunk(std::in_place, *ticket_, options_.stop);
  if (!reservation.resume(sequence)) return std::nullopt;
  BatchEntry entry = entry_for(sequence);
  chunk->add_work(entry.tokens());
  engine_.batcher.run_alone(entry, output, options_.stop);
  chunk.reset();
  if (sequence.uncomputed_tokens() <= 1) ticket_.reset();  // the rest is a decode step
  return entry;
}

BatchEntry Prefill::entry_for(ScheduledSequence& sequence) const {
  BatchEntry entry(sequence);
  entry.images.resize(sequence.prompt.images.size());
  for (const int image : uncomputed_images(sequence))
    entry.images[image] = image_embeddings_.at(key_of(sequence.prompt, image));
  return entry;
}

std::vector<int> Prefill::missing_images(const ScheduledSequence& sequence) const {
  std::vector<int> missing;
  for (const int image : uncomputed_images(sequence)) {
    if (!image_embeddings_.contains(key_of(sequence.prompt, image))) missing.push_back(image);
  }
  return missing;
}

void Prefill::encode(const PlannedPrompt& prompt, std::span<const int> images) {
  GenerationOptions options{
      .use_cache = options_.use_cache, .stop = options_.stop, .cache_salt = options_.cache_salt};
  if (progress_) options.on_progress = [this](const Progress& progress) { report(progress); };
  const std::vector<Tensor> embeddings = engine_.images.encode(prompt, images, options);
  for (std::size_t i = 0; i < images.size(); ++i)
    image_embeddings_[key_of(prompt, images[i])] = embeddings[i];
}

void Prefill::report(int done) {
  report({Progress::Stage::reading_prompt, done, progress_->total, std::max(0, done - progress_->computed)});
}

void Prefill::report(const Progress& progress) {
  const Backpressure::Callback callback(backpressure_);
  if (options_.on_progress) options_.on_progress(progress);
}

}  // namespace fovea
