#include "engine/schedule/scheduler.h"

#include <algorithm>
#include <chrono>
#include <new>

#include "base/error.h"
#include "base/numbers.h"
#include "engine/state/token_layout.h"

namespace fovea {
namespace {

/// Nothing announces that a job has stalled, so whoever waits for pages looks again this often.
constexpr std::chrono::milliseconds kRetryInterval(100);

std::size_t running_page_limit(const LoadedModel& model, int groups, std::size_t page_bytes, int kv_tokens) {
  if (kv_tokens == 0) return model.spare_bytes / page_bytes;
  return groups * divide_up<std::size_t>(std::max(kv_tokens, model.info.context), kKvBlockSize);
}

}  // namespace

Job::Job(Scheduler& scheduler, const Backpressure& backpressure, PlannedPrompt planned, bool uses_cache,
         std::string_view cache_salt)
    : prompt(std::move(planned)),
      sequence(scheduler.pages_, {}),
      scheduler_(scheduler),
      backpressure_(backpressure),
      uses_cache_(uses_cache),
      keys_(cache_salt) {
  if (uses_cache_) keys_.extend(prompt);
  const std::lock_guard lock(scheduler_.mutex_);
  scheduler_.oldest_first_.push_back(this);
}

Job::Job(const Job& sibling)
    : prompt(sibling.prompt),
      sequence(sibling.scheduler_.pages_, {}),
      scheduler_(sibling.scheduler_),
      backpressure_(sibling.backpressure_),
      uses_cache_(sibling.uses_cache_),
      keys_(sibling.keys_),
      has_answered_(sibling.has_answered_) {
  const std::lock_guard lock(scheduler_.mutex_);
  sequence.adopt(sibling.sequence.share(), prompt.layout, sibling.sequence.variant());
  std::list<Job*>& jobs = scheduler_.oldest_first_;
  jobs.insert(std::next(std::ranges::find(jobs, &sibling)), this);
}

Job::~Job() {
  const std::lock_guard lock(scheduler_.mutex_);
  scheduler_.oldest_first_.remove(this);
  scheduler_.evict(*this);
  scheduler_.grant();
}

void Job::replace(PlannedPrompt planned) {
  RowKeys keys = keys_.without_rows();
  if (uses_cache_) keys.extend(planned);
  const std::lock_guard lock(scheduler_.mutex_);
  scheduler_.evict(*this);
  prompt = std::move(planned);
  keys_ = std::move(keys);
}

void Job::keep_draft() {
  const std::lock_guard lock(scheduler_.mutex_);
  if (!sequence.has_pages()) return;  // preempted since the pass
  if (uses_cache_) keys_.extend(prompt);
  sequence.append(prompt.layout.back());
}

Scheduler::Scheduler(const LoadedModel& model, std::size_t page_bytes, const ModelOptions& options)
    : model_(model),
      page_bytes_(page_bytes),
      pages_(std::make_shared<PagePool>(model.network.decoder.cache_layout.windows)),
      most_running_pages_(running_page_limit(model, pages_->groups(), page_bytes, options.kv_tokens)),
      most_pages_(std::max(most_running_pages_,
                           std::min(model.spare_bytes / page_bytes,
                                    most_running_pages_ + options.prefix_cache_bytes / page_bytes))),
      prefixes_(*pages_, page_bytes, options.prefix_cache_bytes) {}

Scheduler::Hold::Hold(Scheduler& scheduler, std::span<Job* const> wanted, const std::stop_token& stop)
    : scheduler_(scheduler) {
  throw_if_stopped(stop);
  jobs_.reserve(wanted.size());
  std::unique_lock lock(scheduler.mutex_);
  for (Job* job : wanted) {
    if (job->uses_cache_) job->keys_.extend(job->prompt);
  }
  const auto is_held = [](const Job* job) { return job->state_ == Job::State::held; };
  const auto has_failed = [](const Job* job) { return job->state_ == Job::State::out_of_memory; };
  const auto any = [&](const auto& is_so) { return std::ranges::any_of(wanted, is_so); };
  // If memory ran out on another job's thread, this one tries for itself.
  do {
    for (Job* job : wanted) job->state_ = Job::State::waiting;
    scheduler.grant();
    if (any(is_held) || any(has_failed)) break;
    scheduler.granted_.wait_for(lock, stop, kRetryInterval, [&] { return any(is_held) || any(has_failed); });
  } while (!any(is_held) && !stop.stop_requested());
  const bool is_out_of_memory = any(has_failed);
  for (Job* job : wanted) {
    if (is_held(job)) {
      jobs_.push_back(job);
    } else {
      job->state_ = Job::State::idle;
    }
  }
  if (!jobs_.empty()) return;
  if (is_out_of_memory) throw std::bad_alloc();
  throw Cancelled();
}

Scheduler::Hold::~Hold() {
  const std::lock_guard lock(scheduler_.mutex_);
  for (Job* job : jobs_) {
    job->state_ = Job::State::idle;
    // A prompt is shared as it is read. The answer follows when the job ends.
    if (job->has_answered_) continue;
    job->has_answered_ = job->sequence.length() == job->prompt.size();
    scheduler_.publish(*job, job->has_answered_);
  }
  scheduler_.grant();
}

void Scheduler::catch_up(Job& job) {
  const std::lock_guard lock(mutex_);
  plan_pass(job);
  job.sequence.reserve(job.pass_end, job.prompt.size());
}

int Scheduler::streams() const {
  const std::lock_guard lock(mutex_);
  return static_cast<int>(std::ranges::count_if(
      oldest_first_, [](const Job* job) { return job->has_answered_ && job->sequence.has_pages(); }));
}

void Scheduler::add_to(ModelStats& stats) const {
  const std::lock_guard lock(mutex_);
  stats.preemptions = preemptions_;
  stats.kv_bytes = page_bytes_ * pages_->in_use();
  stats.kv_limit_bytes = page_bytes_ * most_pages_;
  stats.prefix_cache_bytes = page_bytes_ * prefixes_.pages();
}

void Scheduler::grant() noexcept {
  bool older_job_waits = false;
  for (Job* job : oldest_first_) {
    if (job->state_ != Job::State::waiting || (older_job_waits && !job->sequence.has_pages())) continue;
    try {
      if (!make_room(*job)) {
        older_job_waits = true;
        continue;
      }
      job->state_ = Job::State::held;
    } catch (const std::bad_alloc&) {
      evict(*job);  // it may have only some of its pages
      job->state_ = Job::State::out_of_memory;
    }
    granted_.notify_all();
  }
}

bool Scheduler::make_room(Job& job) {
  const bool was_running = job.sequence.has_pages();
  plan_pass(job);
  const auto pages_then = [&] {
    return std::size_t{0} + pages_->in_use() + job.sequence.pages_to_reserve(job.pass_end, job.prompt.size());
  };
  const auto must_wait = [&] {
    if (was_running && job.sequence.pages_to_reserve(job.pass_end, job.prompt.size()) == 0) return false;
    return pages_then() > most_running_pages_ && pages_then() > most_running_pages_ + prefixes_.idle_pages();
  };
  const auto has_pages = [&](const Job* other) { return other != &job && other->sequence.has_pages(); };
  // Alone, a job may go beyond the limit: nobody is left who could free a page.
  while (must_wait() && std::ranges::any_of(oldest_first_, has_pages)) {
    demote_stalled_for(job);
    if (Job* victim = youngest_after(job)) {
      evict(*victim);
      ++preemptions_;
    } else {
      if (!was_running) job.sequence.clear();
      return false;
    }
  }
  while (pages_then() > most_pages_ && prefixes_.drop_oldest()) continue;
  job.sequence.reserve(job.pass_end, job.prompt.size());
  return true;
}

void Scheduler::demote_stalled_for(const Job& job) {
  if (job.backpressure_.is_stalled()) return;
  const auto stalled = std::ranges::find_if(oldest_first_, [&](const Job* other) {
    return &other->backpressure_ != &job.backpressure_ && other->state_ != Job::State::held &&
           other->sequence.has_pages() && other->backpressure_.is_stalled();
  });
  if (stalled != oldest_first_.end()) oldest_first_.splice(oldest_first_.end(), oldest_first_, stalled);
}

Job* Scheduler::youngest_after(const Job& job) const {
  for (auto other = oldest_first_.rbegin(); *other != &job; ++other) {
    if ((*other)->state_ != Job::State::held && (*other)->sequence.has_pages()) return *other;
  }
  return nullptr;
}

void Scheduler::plan_pass(Job& job) {
  KvSequence& sequence = job.sequence;
  const std::vector<RowLayout>& layout = job.prompt.layout;
  // Keys cannot be turned again for other rotary factors, since deeper layers have seen the old ones.
  const Variant variant = job.prompt.variant(model_.network.decoder);
  if (variant != sequence.variant()) {
    evict(job);
    sequence.adopt({}, layout, variant);
  }
  if (job.uses_cache_ && sequence.length() + 1 < job.prompt.size()) {
    Prefix prefix = prefixes_.find(job.keys_, layout, variant);
    if (prefix.rows > sequence.length()) sequence.adopt(std::move(prefix), layout, variant);
  }
  // Another question about the same text parts from this prompt a little before its end.
  constexpr int kReusableRows = 2 * kKvBlockSize;
  sequence.slide_windows(std::min(sequence.length(), job.prompt.size() - kReusableRows));
  job.pass_end = chunk_end(layout, sequence.length(), model_.batch_rows);
}

void Scheduler::publish(const Job& job, bool with_windows) noexcept {
  if (!job.uses_cache_) return;
  try {
    Prefix prefix = job.sequence.share();
    for (int group = 0; group < pages_->groups() && !with_windows; ++group) {
      if (pages_->windows()[group] == 0) continue;
      for (Sheet& sheet : prefix.sheets) sheet[group].reset();
    }
    prefixes_.insert(job.keys_, prefix, job.sequence.variant());
  } catch (const std::bad_alloc&) {
    // Whoever needs these rows reads them again.
  }
}

void Scheduler::evict(Job& job) noexcept {
  publish(job, true);
  job.sequence.clear();
}

}  // namespace fovea
